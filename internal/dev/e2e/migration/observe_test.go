package migration_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/internal/dev/harness"
)

const support = `
operations:
  support:
    match: [gpt-4o]
    model: anthropic/claude-haiku-4-5
    max_output_tokens: 100
    tools: [{type: web_search, max_uses: 2, allowed_domains: [example.com]}]
    input_overrides: {tools: true}
`

func TestObservingSaysWhatEnforcingDoes(t *testing.T) {
	observing, enforcing := harness.Start(t, support+"    mode: observe"), harness.Start(t, support)
	for _, c := range []struct {
		keys, sentAt, sent string
		// observed in the one answer is enforced in the other.
		observed, enforced string
	}{
		{`"temperature":0.5,"max_tokens":300`, "[temperature,max_tokens,tools]", "[0.5,300]",
			`warnings.#(code=="would_ignore").keys`, `warnings.#(code=="input_key_ignored").keys`},
		{`"tools":[{"type":"web_search","allowed_domains":["example.org"]}]`, "tools.0.allowed_domains", `["example.org"]`,
			`warnings.#(code=="would_refuse").details`, "error.details"},
	} {
		want := enforcing.Chat(ask("gpt-4o", c.keys)).Get(c.enforced).Raw
		reply := succeed(t, observing.Chat(ask("gpt-4o", c.keys)))
		if sent := observing.Fake.Last().Get(c.sentAt).Raw; sent != c.sent {
			t.Errorf("the provider got %s, want %s", sent, c.sent)
		}
		for where, got := range map[string]string{
			"answer": reply.Get(c.observed).Raw,
			"trace":  observing.Get("/v1/executions/" + reply.Get("toolgate.execution_id").Str).Get(c.observed).Raw,
			"stream": observing.Chat(ask("gpt-4o", c.keys, `"stream":true`)).Events()[0].Get(c.observed).Raw,
		} {
			if got != want || want == "" {
				t.Errorf("the %s has %s, and enforcing gives %s", where, got, want)
			}
		}
		contains(t, reply.Header.Get("X-Toolgate-Warnings"), "would_")
	}
	contains(t, observing.Get(observing.AdminURL+"/metrics").Body,
		`toolgate_warnings_total{code="would_ignore",operation="support"} 2`,
		`toolgate_warnings_total{code="would_refuse",operation="support"} 2`)

	if reply := succeed(t, observing.Chat(ask("gpt-4o"))); strings.Contains(reply.Body, "would_") {
		t.Errorf("a call within the policy got %s", reply.Body)
	}
}

func TestAzurePathsNameTheModel(t *testing.T) {
	const noModel = `{"messages":[{"role":"user","content":"Hi"}]}`
	g := harness.Start(t, "keys: {app: {key: a-long-enough-secret-key}}"+support)
	for path, body := range map[string]string{
		"/openai/deployments/gpt-4o/chat/completions?api-version=2024-10-21":  noModel,
		"/openai/deployments/support/chat/completions?api-version=2024-10-21": ask("what-the-deployment-runs"),
		"/openai/v1/chat/completions":                                         ask("gpt-4o"),
	} {
		reply := succeed(t, g.Post(path, body, "api-key: a-long-enough-secret-key"))
		if reply.Get("toolgate.operation").Str != "support" || reply.Get("warnings").Exists() {
			t.Errorf("%s got %s", path, reply.Body)
		}
	}
	if reply := g.Post("/openai/deployments/other/chat/completions", ask("gpt-4o"), "api-key: a-long-enough-secret-key"); reply.Status != http.StatusNotFound {
		t.Errorf("an unknown deployment got %s", reply.Body)
	}

	open := harness.Start(t, "")
	succeed(t, open.Post("/openai/deployments/gpt-4o/chat/completions", noModel))
	succeed(t, harness.Start(t, suggestion(t, open).YAML).Post("/openai/deployments/gpt-4o/chat/completions", noModel))
}

func TestOnlyListedOriginsCanReadAnswers(t *testing.T) {
	const listed, allowOrigin = "https://app.example", "Access-Control-Allow-Origin"
	for _, keys := range []string{"", "keys: {app: {key: a-long-enough-secret-key}}"} {
		g := harness.Start(t, "cors_origins: ["+listed+"]\n"+keys+support)
		preflight := func(origin string) harness.Reply {
			return g.Do(http.MethodOptions, "/v1/chat/completions", "", "Origin: "+origin,
				"Access-Control-Request-Method: POST", "Access-Control-Request-Headers: authorization,x-stainless-os")
		}
		if reply := preflight(listed); reply.Status != http.StatusNoContent || reply.Header.Get(allowOrigin) != listed ||
			reply.Header.Get("Access-Control-Allow-Headers") != "authorization,x-stainless-os" {
			t.Errorf("the preflight got %d and %v", reply.Status, reply.Header)
		}
		for _, body := range []string{ask("gpt-4o"), ask("gpt-4o", `"stream":true`), ask("gpt-4o", `"tools":[{"type":"web_fetch"}]`), ask("other"), "{"} {
			reply := g.Chat(body, "Origin: "+listed, "Authorization: Bearer a-long-enough-secret-key")
			if reply.Header.Get(allowOrigin) != listed || reply.Header.Get("Vary") != "Origin" || reply.Header.Get("Access-Control-Expose-Headers") == "" {
				t.Errorf("%s got %d and %v", body, reply.Status, reply.Header)
			}
		}

		g.Fake.Forget()
		for _, reply := range []harness.Reply{preflight("https://other.example"), g.Chat(ask("gpt-4o"), "Origin: https://other.example")} {
			if reply.Status < 400 || reply.Header.Get(allowOrigin) != "" || g.Fake.Last() != nil {
				t.Errorf("another origin got %d and %v", reply.Status, reply.Header)
			}
		}
	}
}
