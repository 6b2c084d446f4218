package operations_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

const operations = `
keys:
  app: {key: app-secret}
operations:
  support:
    model: anthropic/claude-haiku-4-5
    fallbacks: [openai/gpt-4o]
    max_output_tokens: 100
    input_overrides: {tools: true}
  watched: {mode: observe, model: anthropic/claude-haiku-4-5, input_overrides: {tools: true}}
  clock: {model: openai/gpt-4o, tools: [{type: get_time, max_uses: 2}]}
`

const (
	key    = "Authorization: Bearer app-secret"
	prompt = "private words"
	search = `,"tools":[{"type":"web_search","max_uses":1}]`
)

func request(model, more string) string {
	return fmt.Sprintf(`{"model":%q,"messages":[{"role":"user","content":%q}]%s}`, model, prompt, more)
}

// scrape returns the value of each of toolgate's series, by its name and labels without the prefix.
func scrape(t *testing.T, g *harness.Gateway) map[string]float64 {
	t.Helper()
	reply := g.Get(g.AdminURL + "/metrics")
	if reply.Status != http.StatusOK || !strings.HasPrefix(reply.Header.Get("Content-Type"), "text/plain; version=0.0.4") {
		t.Fatalf("the scrape got %+v", reply)
	}
	values := map[string]float64{}
	for line := range strings.Lines(reply.Body) {
		if line, ours := strings.CutPrefix(line, "toolgate_"); ours {
			series, text, _ := strings.Cut(strings.TrimSpace(line), " ")
			value, err := strconv.ParseFloat(text, 64)
			must(t, err)
			values[series] = value
		}
	}
	return values
}

func expect(t *testing.T, g *harness.Gateway, want map[string]float64) {
	t.Helper()
	got := scrape(t, g)
	for series, value := range want {
		if have, ok := got[series]; !ok || have != value {
			t.Errorf("%s = %v (present: %v), want %v", series, have, ok, value)
		}
	}
}

func TestMetricsCountWhatHappened(t *testing.T) {
	g := harness.Start(t, operations+"budgets:\n  daily: {limit_usd: 25, period: day, operations: [support]}")
	g.Fake.Queue(fake.Reply{Status: 500}, fake.Reply{Text: "Hi", Usage: &fake.Usage{Input: 1000, Output: 50}})
	g.Chat(request("support", `,"seed":1,"stream":true`), key)
	g.Chat(request("support", search), key)
	g.Chat(request("watched", search), key)
	g.Chat(request("support", ""), "Authorization: Bearer wrong")
	g.Fake.Queue(fake.Reply{Calls: []fake.Call{{Name: "get_time", Arguments: `{"timezone":"Nowhere"}`}}}, fake.Reply{Text: "Late"})
	g.Chat(request("clock", ""), key)

	const fallback = `model="openai/gpt-4o",operation="support",provider="openai"`
	expect(t, g, map[string]float64{
		`calls_total{code="",endpoint="chat",operation="support",status="200"}`:                   1,
		`call_duration_seconds_count{endpoint="chat",operation="support"}`:                        2,
		`attempts_total{code="",` + fallback + `}`:                                                1,
		`time_to_first_token_seconds_count{` + fallback + `}`:                                     1,
		`tokens_total{key="app",` + fallback + `,type="input"}`:                                   1000,
		`tokens_total{key="app",` + fallback + `,type="output"}`:                                  50,
		`cost_usd_total{key="app",` + fallback + `}`:                                              0.003,
		`warnings_total{code="input_key_ignored",operation="support"}`:                            1,
		`refusals_total{code="invalid_flow_input",operation="support",reason="tool_not_allowed"}`: 1,
		`would_refuse_total{operation="watched",reason="tool_not_allowed"}`:                       1,
		`requests_rejected_total{code="invalid_api_key"}`:                                         1,
		`builtin_tool_invocations_total{tool="get_time"}`:                                         1,
		`builtin_tool_errors_total{code="invalid_tool_input",tool="get_time"}`:                    1,
		`builtin_tool_duration_seconds_count{tool="get_time"}`:                                    1,
		`tool_loop_finished_total{outcome="answered"}`:                                            1,
		`budget_limit_usd{budget="daily"}`:                                                        25,
		`budget_spent_usd{budget="daily"}`:                                                        0.003,
		`budget_held_usd{budget="daily"}`:                                                         0,
	})
}

func TestCallersCannotMakeSeries(t *testing.T) {
	g := harness.Start(t, "")
	var counts []int
	for round := range 3 {
		madeUp := fmt.Sprintf("made-up-%d", round)
		g.Chat(request("local/"+madeUp, `,"`+madeUp+`":1`))
		g.Chat(request(madeUp+"/model", ""))
		g.Chat(request("gpt-4o", ""), "X-Toolgate-Operation: "+madeUp)
		g.Get("/v1/" + madeUp)
		counts = append(counts, len(scrape(t, g)))
	}
	if body := g.Get(g.AdminURL + "/metrics").Body; counts[0] != counts[2] || strings.Contains(body, "made-up") || !strings.Contains(body, `model="other"`) {
		t.Errorf("the numbers of series were %v:\n%s", counts, body)
	}
}

func TestGaugesFollowAReload(t *testing.T) {
	g := harness.Start(t, "budgets: {old: {limit_usd: 1, period: day}}")
	g.Configure("budgets: [")
	if g.App.Reload() == nil {
		t.Fatal("a broken file was loaded")
	}
	expect(t, g, map[string]float64{"reload_failed": 1, `budget_limit_usd{budget="old"}`: 1})

	g.Configure("budgets: {new: {limit_usd: 2, period: day}}")
	must(t, g.App.Reload())
	expect(t, g, map[string]float64{"reload_failed": 0, `budget_limit_usd{budget="new"}`: 2})
	if _, kept := scrape(t, g)[`budget_limit_usd{budget="old"}`]; kept {
		t.Error("a budget that is gone is still shown")
	}
}

func TestWhoMayScrape(t *testing.T) {
	for listen, want := range map[string]int{"127.0.0.1:0": http.StatusForbidden, "0.0.0.0:0": http.StatusOK} {
		g := harness.Start(t, "admin_listen: "+listen)
		url := "http://127.0.0.1" + g.AdminURL[strings.LastIndex(g.AdminURL, ":"):] + "/metrics"
		if got := g.Get(url, "Host: pod.example").Status; got != want {
			t.Errorf("on %s a foreign Host got %d, want %d", listen, got, want)
		}
		if got := g.Get("/metrics").Status; got != http.StatusNotFound {
			t.Errorf("the main listener answered %d", got)
		}
	}
}
