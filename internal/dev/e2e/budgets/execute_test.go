package budgets_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

const weather = `[{"type":"function","name":"weather","parameters":{"type":"object"}}]`

func TestAnExecutionLeavesByOneOfThreePorts(t *testing.T) {
	g := harness.Start(t, operations)
	for name, c := range map[string]struct {
		reply fake.Reply
		pairs []string
	}{
		"an answer": {fake.Reply{Text: "Hello", Usage: small}, []string{
			"status", "succeeded", "operation", "plain", "port", "success", "output.content", "Hello", "output.finish_reason", "stop",
			"output.model", "claude-haiku-4-5", "output.usage.cost", dollars(smallCost), "output.tool_calls", "[]", "output.error", "", "warnings", "[]",
		}},
		"a call": {fake.Reply{Calls: []fake.Call{{ID: "toolu_1", Name: "weather", Arguments: `{"city":"Київ"}`}}}, []string{
			"status", "succeeded", "port", "function_call", "output.finish_reason", "tool_calls", "output.tool_calls.0.id", "toolu_1",
			"output.tool_calls.0.name", "weather", "output.tool_calls.0.arguments.city", "Київ", "output.tool_calls.0.arguments_json", `{"city":"Київ"}`,
		}},
		"a refusal": {fake.Reply{Status: 400}, []string{
			"status", "failed", "port", "error", "output.error.class", "rejected", "output.error.code", "provider_error",
			"output.error.message", "Anthropic error (invalid_request_error): Simulated failure.", "output.usage.cost", "0",
		}},
		"an overload":   {fake.Reply{Status: 529}, []string{"status", "failed", "output.error.class", "unavailable", "output.error.code", "provider_error"}},
		"a lost answer": {fake.Reply{Fault: fake.Reset}, []string{"port", "error", "output.error.code", "provider_connection_lost", "output.usage.cost", "null"}},
	} {
		t.Run(name, func(t *testing.T) {
			body := `{"operation":"plain","input":{"messages":[{"role":"user","content":"hi"}],"tools":` + weather + `}}`
			g.Fake.Queue(c.reply, c.reply)
			r := want(t, g.Post(executePath, body), 200, c.pairs...)
			want(t, g.Get(executionPath(r)), 200, "id", r.Get("id").Str, "port", r.Get("port").Str, "output", r.Get("output").Raw)
			want(t, ended(t, g, want(t, g.Post(executePath, body, async), 202)), 200, c.pairs...)
		})
	}
}

func TestArgumentsThatAreNotJSONPassAsText(t *testing.T) {
	g := harness.Start(t, "")
	g.Fake.Queue(fake.Reply{Calls: []fake.Call{{Name: "weather", Arguments: `{"city":`}}})
	want(t, g.Post(executePath, `{"operation":"default","input":{"model":"gpt-4o","prompt":"hi","tools":`+weather+`}}`), 200,
		"output.tool_calls.0.arguments", "null", "output.tool_calls.0.arguments_json", `{"city":`)
}

func TestARefusedExecutionKeepsItsStatus(t *testing.T) {
	g := harness.Start(t, operations)
	for _, headers := range [][]string{nil, {async}} {
		post := func(body string) harness.Reply { return g.Post(executePath, body, headers...) }
		want(t, post(`{"operation":"plain","input":{"prompt":"hi","tools":[{"type":"web_fetch"}]}}`), 422, "error.details.reason", "tool_not_allowed")
		want(t, post(execute("nothing", "hi")), 404, "error.code", "operation_not_found")
		want(t, post(`{"input":{"prompt":"hi"}}`), 400, "error.param", "operation")
		want(t, post(`{"operation":"plain"}`), 400, "error.param", "input.messages")
		want(t, post(`{"operation":"plain","input":"hi"}`), 400, "error.param", "input")
		want(t, post(`{"operation":"plain","input":{"prompt":7}}`), 400, "error.param", "input.prompt")
	}
	wantCalls(t, g.Fake, 0)
}

func TestInputMayHoldTheCallersOwnData(t *testing.T) {
	g := harness.Start(t, operations+"  open: {mode: open, model: openai/gpt-4o}")
	for _, operation := range []string{"long", "open"} {
		want(t, g.Post(executePath, `{"operation":"`+operation+`","input":{"prompt":"hi",
			"customer":{"card":"own-data"},"user":{"id":"own-data"},"seed":"own-data","n":3,"stream":"own-data","input":["own-data"]}}`),
			200, "status", "succeeded", "warnings", "[]")
		if sent := g.Fake.Last(); strings.Contains(string(sent.Body), "own-data") || sent.Get("n").Exists() {
			t.Errorf("%s sent %s", operation, sent.Body)
		}
	}
}

func TestWarningsAreInAllThreeViews(t *testing.T) {
	g := harness.Start(t, operations)
	const keys = `["model","tools","temperature","system","generationConfig"]`
	body := `{"operation":"long","input":{"prompt":"hi","model":"gpt-4o","order":7,"tools":"malformed","top_p":null,
		"temperature":0.2,"system":"Be brief.","generationConfig":{}}}`
	for _, r := range []harness.Reply{g.Post(executePath, body), g.Post(executePath, body, async)} {
		for _, view := range []harness.Reply{r, ended(t, g, r), g.Get(executionPath(r) + "/status")} {
			want(t, view, view.Status, "warnings.#.code", `["input_key_ignored"]`, "warnings.0.keys", keys)
		}
	}
}

func TestARunningExecutionCanBeRead(t *testing.T) {
	g := harness.Start(t, operations)
	t.Run("in the background", func(t *testing.T) {
		reply, release := stalled(0)
		g.Fake.Queue(reply)
		r := want(t, g.Post(executePath, execute("plain", "hi"), "Prefer: wait=0, Respond-Async"), 202, "status", "running", "output", "null")
		want(t, g.Get(r.Header.Get("Location")+"/status"), 200, "@this", `{"id":"`+r.Get("id").Str+`","status":"running","warnings":[]}`)
		release()
		want(t, ended(t, g, r), 200, "status", "succeeded", "output.content", "Hello")
	})
	t.Run("as a stream", func(t *testing.T) {
		reply, release := stalled(-2)
		g.Fake.Queue(reply)
		resp, err := g.Open(t.Context(), http.MethodPost, "/v1/chat/completions", chat("plain", "hi", true))
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close() //nolint:errcheck // it is only read
		path := executionPath(harness.Reply{Header: resp.Header})
		want(t, g.Get(path+"/status"), 200, "status", "running")
		release()
		_, _ = io.Copy(io.Discard, resp.Body)
		want(t, g.Get(path), 200, "status", "succeeded", "trace.stream", "true", "output", "")
	})
}

func TestABusyBudgetFailsAnAcceptedExecution(t *testing.T) {
	g := harness.Start(t, operations+budget("limit_usd: 0.0012, strict: true, max_wait: 1ms"))
	reply, release := stalled(0)
	defer release()
	g.Fake.Queue(reply)
	want(t, g.Post(executePath, execute("plain", "hi"), async), 202)
	g.Fake.Await(t, 1)
	want(t, ended(t, g, want(t, g.Post(executePath, execute("plain", "hi"), async), 202)), 200, "status", "failed", "port", "error",
		"output.error.class", "unavailable", "output.error.code", "budget_busy", "output.error.details.held_usd", dollars(plainCeiling))
}

func TestOnlyItsCallerCanReadAnExecution(t *testing.T) {
	for name, keys := range map[string]string{"by key": fmt.Sprintf(twoKeys, ""), "by token": ""} {
		t.Run(name, func(t *testing.T) {
			config := operations + keys + fileStore(t)
			g := harness.Start(t, config)
			path := executionPath(want(t, g.Post(executePath, execute("plain", "hi"), ann), 200))
			g.Stop()
			g = harness.Start(t, config)
			want(t, g.Get(path, ann), 200, "output.content", "You said: hi")
			for _, view := range []string{path, path + "/status", "/v1/executions/exec_0"} {
				want(t, g.Get(view, bob), 404, "error.code", "execution_not_found")
			}
		})
	}
}

func TestShutdownLetsAnAcceptedExecutionFinish(t *testing.T) {
	config := operations + fileStore(t)
	g := harness.Start(t, config)
	reply, release := stalled(0)
	g.Fake.Queue(reply)
	r := want(t, g.Post(executePath, execute("plain", "hi"), async), 202)
	go func() {
		defer release()
		for {
			resp, err := g.Open(t.Context(), http.MethodGet, "/readyz", "")
			if err != nil || resp.Body.Close() != nil || resp.StatusCode != http.StatusOK {
				return
			}
		}
	}()
	g.Stop()
	want(t, harness.Start(t, config).Get(executionPath(r)), 200, "status", "succeeded", "output.content", "Hello")
}

func TestAnExecutionIsNotGivenUpWhileItMayWaitForABudget(t *testing.T) {
	g := harness.Start(t, "operations: {plain: {model: anthropic/claude-haiku-4-5, timeout: 1m}}"+budget("limit_usd: 10, max_wait: 1h"))
	reply, release := stalled(0)
	defer release()
	g.Fake.Queue(reply)
	trace := g.Get(executionPath(want(t, g.Post(executePath, execute("plain", "hi"), async), 202))).Get("trace")
	if allowed := trace.Get("deadline_ms").Int() - trace.Get("started_at_ms").Int(); allowed < 61*60*1000 {
		t.Errorf("it has %d ms", allowed)
	}
}

func TestTheLogMarksACostThatIsUnknown(t *testing.T) {
	g := harness.Start(t, operations)
	g.Fake.Queue(fake.Reply{}, fake.Reply{Fault: fake.Reset})
	for _, unknown := range []bool{false, true} {
		if g.Chat(chat("plain", "hi", false)); strings.Contains(g.Logs(), `"cost_unknown":true`) != unknown {
			t.Errorf("unknown=%v, and the log has %s", unknown, g.Logs())
		}
	}
}
