package gemini

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"toolgate/translate"
	"toolgate/translate/span"
)

// An rpcStatus is Google's error, with the fields of the details that matter here.
type rpcStatus struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Status  string `json:"status"`
	Details []struct {
		Reason     string `json:"reason"`     // ErrorInfo
		RetryDelay string `json:"retryDelay"` // RetryInfo
		Violations []struct {
			QuotaID string `json:"quotaId"` // QuotaFailure
		} `json:"violations"`
	} `json:"details"`
}

// DecodeError reads an error of the Gemini API or Vertex AI. Status 200 says that
// it came inside an answer, and the error's own code is then its status. The
// result does not point into body.
func DecodeError(host translate.Host, status int, body []byte) *translate.Error {
	s := readStatus(body)
	if status == http.StatusOK {
		status = http.StatusBadGateway
		if s.Code >= 400 && s.Code <= 599 {
			status = s.Code
		}
	}
	var badKey, daily bool
	var delay time.Duration
	for _, detail := range s.Details {
		badKey = badKey || detail.Reason == "API_KEY_INVALID"
		if wait, err := time.ParseDuration(detail.RetryDelay); err == nil {
			delay = max(wait, 0)
		}
		for _, violation := range detail.Violations {
			daily = daily || strings.Contains(violation.QuotaID, "PerDay")
		}
	}
	message, code := strings.ToLower(s.Message), ""
	switch {
	case badKey, status == http.StatusUnauthorized:
		status, code = http.StatusUnauthorized, translate.CodeInvalidKey
	case status == http.StatusTooManyRequests && daily:
		code, delay = translate.CodeQuota, 0 // the quota outlasts the delay that comes with it
	case status == http.StatusTooManyRequests:
		code = translate.CodeRateLimit
	case status == http.StatusNotFound && strings.Contains(message, "models/"):
		code = translate.CodeModelNotFound
	case status == http.StatusBadRequest && strings.Contains(message, "input token count"):
		code = translate.CodeContextLength
	}
	err := translate.ProviderError(host, status, code, cmp.Or(s.Status, strconv.Itoa(status)), cmp.Or(s.Message, http.StatusText(status)))
	err.RetryAfter = delay
	err.StateRefused = status == http.StatusBadRequest &&
		(strings.Contains(message, "thought_signature") || strings.Contains(message, "thought signature"))
	return err
}

// readStatus returns the error in body, or a zero one if body is something else, such as a page of HTML.
func readStatus(body []byte) rpcStatus {
	type envelope struct {
		Error rpcStatus `json:"error"`
	}
	var one envelope
	if span.Decode(body, &one) == nil {
		return one.Error
	}
	var list []envelope // as the streaming endpoint wraps it
	if span.Decode(body, &list) == nil && len(list) > 0 {
		return list[0].Error
	}
	return rpcStatus{}
}
