package responses_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

func TestErrorBeforeOutputKeepsItsStatusOrFallsBack(t *testing.T) {
	g := harness.Start(t, `
operations:
  alone:  {model: openai/gpt-5.5}
  backed: {model: openai/gpt-5.5, fallbacks: [anthropic/claude-haiku-4-5]}`)
	early := fake.Reply{Fault: fake.ErrorEvent, After: 3} // once a reasoning item has begun
	g.Fake.Queue(early, early)
	if reply := g.Post("/v1/responses", ask("alone", `"input":"Hi","stream":true`)); reply.Status < 500 || !reply.Get("error.message").Exists() {
		t.Errorf("got %d %s", reply.Status, reply.Body)
	}
	if response := respond(t, g, ask("backed", `"input":"Hi","stream":true`)); typesOf(response) != "message" || response.Get("toolgate.provider").Str != "anthropic" {
		t.Errorf("got %s", response.Raw)
	}
}

func TestBrokenStreamFailsAndIsNotStored(t *testing.T) {
	g := harness.Start(t, models)
	for _, target := range targets {
		g.Fake.Queue(fake.Reply{Text: strings.Repeat("word ", 40), Fault: fake.Cut, After: -4})
		reply := g.Post("/v1/responses", ask(target.model, `"input":"Hi","stream":true`))
		response := responseOf(t, reply)
		if words(response.Get("[status,error.code,store]")) != "failed provider_answer_truncated false" || !strings.Contains(reply.Body, "event: error\n") {
			t.Errorf("%s gives %s", target.model, response.Raw)
		}
		wantError(t, g.Get("/v1/responses/"+response.Get("id").Str), 404, "response_not_found")
	}
}

func TestCutAnswerIsIncomplete(t *testing.T) {
	g := harness.Start(t, models)
	eachWay(t, func(t *testing.T, model string, _ fake.Format, streamed bool) {
		for stop, want := range map[fake.Stop]string{fake.Length: "max_output_tokens", fake.Filtered: "content_filter"} {
			g.Fake.Queue(fake.Reply{Text: "Once upon", Stop: stop})
			response := respond(t, g, ask(model, fmt.Sprintf(`"input":"Hi","stream":%v`, streamed)))
			if words(response.Get("[status,incomplete_details.reason]")) != "incomplete "+want || response.Get("output|@reverse|0.status").Str != "incomplete" {
				t.Errorf("got %s", response.Raw)
			}
		}
	})
}

func TestKeepAliveIsInProgressWithTheOutputSoFar(t *testing.T) {
	g := harness.Start(t, "keep_alive: 5ms")
	for _, after := range []int{0, -4} {
		release := make(chan struct{})
		g.Fake.Queue(fake.Reply{Text: strings.Repeat("word ", 40), Fault: fake.Stall, After: after, Release: release})
		resp, err := g.Open(t.Context(), http.MethodPost, "/v1/responses", ask(claude, `"input":"Hi","stream":true`))
		if err != nil {
			t.Fatal(err)
		}
		var body strings.Builder
		lines := bufio.NewScanner(io.TeeReader(resp.Body, &body))
		for alive, texted := 0, after == 0; lines.Scan(); {
			texted = texted || lines.Text() == "event: response.output_text.delta"
			if texted && lines.Text() == "event: response.in_progress" {
				if alive++; alive == 2 {
					close(release)
				}
			}
		}
		_ = resp.Body.Close()
		if response := checkStream(t, body.String()); response.Get("status").Str != "completed" {
			t.Errorf("got %s", response.Raw)
		}
	}
}
