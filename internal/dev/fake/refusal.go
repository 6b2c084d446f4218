package fake

import (
	"cmp"
	"fmt"
)

// A Refusal is a provider's error.
type Refusal struct {
	Status  int
	Param   string // the path of the field at fault
	Code    string // OpenAI's
	Message string
}

func (e *Refusal) Error() string { return fmt.Sprintf("%d %s", e.Status, e.located()) }

func (e *Refusal) located() string {
	if e.Param == "" {
		return e.Message
	}
	return e.Param + ": " + e.Message
}

var (
	anthropicErrorTypes = map[int]string{400: "invalid_request_error", 401: "authentication_error", 402: "billing_error",
		403: "permission_error", 404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error",
		504: "timeout_error", 529: "overloaded_error"}
	googleStatuses = map[int]string{400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED",
		404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE", 504: "DEADLINE_EXCEEDED"}
)

// envelope returns the error as the format writes it.
func (e *Refusal) envelope(format Format) raw {
	switch format {
	case Anthropic:
		return jsonf(`{"type":"error","error":{"type":%s,"message":%s},"request_id":"req_fake"}`,
			cmp.Or(anthropicErrorTypes[e.Status], "api_error"), e.located())
	case Gemini:
		return jsonf(`{"error":{"code":%s,"message":%s,"status":%s}}`,
			e.Status, e.located(), cmp.Or(googleStatuses[e.Status], "INTERNAL"))
	}
	kind, code := "invalid_request_error", e.Code
	if e.Status == 429 {
		kind, code = "requests", "rate_limit_exceeded"
	} else if e.Status >= 500 {
		kind = "server_error"
	}
	return jsonf(`{"error":{"message":%s,"type":%s,"param":%s,"code":%s}}`, e.located(), kind, orNull(e.Param), orNull(code))
}

// overloaded returns the error with which the format breaks off a stream.
func overloaded(format Format) raw {
	switch format {
	case Anthropic:
		return (&Refusal{Status: 529, Message: "Overloaded"}).envelope(format)
	case Responses:
		return `{"type":"error","error":{"type":"server_error","code":"server_error","message":"Overloaded","param":null}}`
	}
	return (&Refusal{Status: 503, Message: "Overloaded"}).envelope(format)
}

// A checker keeps the first refusal of a request, so that rules read as a plain list.
type checker struct {
	*Request
	refusal *Refusal
}

func (c *checker) refuse(refusal Refusal) {
	if c.refusal == nil {
		refusal.Status = cmp.Or(refusal.Status, 400)
		c.refusal = &refusal
	}
}

func (c *checker) refuseIf(broken bool, param, format string, args ...any) {
	if broken {
		c.refuse(Refusal{Param: param, Message: fmt.Sprintf(format, args...)})
	}
}

func (c *checker) unsupportedIf(broken bool, param string) {
	if broken && given(c.Get(param)) {
		c.refuse(Refusal{Param: param, Code: "unsupported_parameter",
			Message: "Unsupported parameter: '" + param + "' is not supported with this model."})
	}
}

func (c *checker) within(param string, low, high float64) {
	v := c.Get(param)
	c.refuseIf(given(v) && (v.Num < low || v.Num > high), param, "Expected a value from %v to %v, but got %v.", low, high, v.Num)
}

// knownModel refuses a model outside the provider's families, and input that its window cannot hold.
func (c *checker) knownModel() model {
	m, ok := c.model()
	if !ok {
		c.refuse(Refusal{Status: 404, Code: "model_not_found", Message: "model: " + c.Model})
	}
	if m.window > 0 && len(c.Body) > m.window && inputTokens(c.json) > m.window {
		c.refuse(Refusal{Code: "context_length_exceeded", Message: cmp.Or(map[Format]string{
			Anthropic: fmt.Sprintf("prompt is too long: %d tokens > %d maximum", inputTokens(c.json), m.window),
			Gemini:    fmt.Sprintf("The input token count exceeds the maximum number of tokens allowed (%d).", m.window),
		}[c.Format], "Your input exceeds the context window of this model.")})
	}
	return m
}
