package fake_test

import (
	"errors"
	"strings"
	"testing"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/recordings"
)

// disagreements are the recordings on which the validator and the provider differ, with the reason.
var disagreements = map[string]string{
	"anthropic/lingua-anthropicmidconversationsystemmessage-error-17ee-0":            "the documentation now gives this model system messages",
	"anthropic/rig-strict-schema-one-schema-hit-internal-limit-de75-0":               "within the documented limits, and over an unpublished one",
	"gemini/lingua-imageurlmimetypefallbackparam-error-a1d0-0":                       "a URL could not be fetched, and the model was not recorded",
	"gemini/pydantic-multimodal-tool-return-direct-url-image-vertex-da53-2":          "a URL could not be fetched",
	"gemini/pydantic-name-suggestion-57d3-0":                                         "any id in a known family is served, to stand for a new model",
	"gemini/rig-error-envelope-error-preserves-status-and-body-4647-0":               "any id in a known family is served, to stand for a new model",
	"openai-chat/lingua-simplerequesttruncated-error-f8ca-0":                         "the model ran out of tokens, in an edited recording",
	"openai-chat/openinference-testinputvalueimagehiding-regular-url-images-8c93-0":  "a URL could not be fetched",
	"openai-chat/openllmetry-reasoning-4915-1":                                       "the account had no such deployment",
	"openai-responses/pydantic-multimodal-tool-tool-return-content-url-audio-c9b6-1": "the file behind a URL was of the wrong type",
	"openai-responses/rig-error-identity-reference-carries-identity-4eae-0":          "Validate takes a stored response on trust; the handler refuses it",
	"openai-responses/rubyllm-real-error-context-length-exceeded-errors-4ff1-0":      "the publisher cut the long input out",
}

func TestValidatorAgreesWithRecordings(t *testing.T) {
	counts := map[string]int{}
	for _, r := range recordings.Load(t) {
		accepted := r.Status == 200
		switch {
		case r.Request == nil:
			counts["left out: no request"]++
			continue
		case !accepted && (r.Status == 401 || r.Status == 429 || r.Status >= 500 || strings.Contains(r.Response, "API_KEY_INVALID")):
			counts["left out: refused for the key, a quota or an outage"]++
			continue
		case !accepted && r.Has("compatible"):
			counts["left out: refused by a third party's own rules"]++
			continue
		}
		path := r.Path
		if r.Has("compatible") || strings.HasPrefix(path, "/models/") { // Azure's route to other makers' models
			path = "/compatible/v1/chat/completions"
		}
		err := fake.Validate(path, r.Request)
		var refusal *fake.Refusal
		agrees := accepted && err == nil || errors.As(err, &refusal) && refusal.Status == r.Status
		switch reason, excepted := disagreements[r.Name]; {
		case agrees && excepted:
			t.Errorf("%s is listed as a disagreement, and is none", r.Name)
		case excepted:
			counts["disagreements"]++
			t.Logf("%s: %s", r.Name, reason)
		case !agrees:
			t.Errorf("%s (%s, %v): the provider said %d, the validator %v", r.Name, r.Model, r.Tags, r.Status, err)
		case accepted:
			counts["accepted by both"]++
		default:
			counts["refused by both"]++
		}
	}
	t.Log(counts)
	if counts["accepted by both"] == 0 || counts["refused by both"] == 0 {
		t.Error("nothing was compared")
	}
}
