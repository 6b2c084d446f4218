package responses_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

const claude = "anthropic/claude-haiku-4-5"

func ask(model, fields string) string { return fmt.Sprintf(`{"model":%q,%s}`, model, fields) }

func follow(previous, input string) string {
	return ask(claude, fmt.Sprintf(`"previous_response_id":%q,"input":%q`, previous, input))
}

func wantError(t *testing.T, reply harness.Reply, status int, code string) {
	t.Helper()
	if reply.Status != status || reply.Get("error.code").Str != code {
		t.Errorf("got %d %s, want %d %s", reply.Status, reply.Body, status, code)
	}
}

func TestStoredResponseIsWhatWasGivenUntilItIsDeleted(t *testing.T) {
	g := harness.Start(t, "")
	for _, streamed := range []bool{false, true} {
		given := respond(t, g, ask(claude, fmt.Sprintf(`"input":"Hi","metadata":{"a":`+"\n"+`"b"},"stream":%v`, streamed)))
		id := given.Get("id").Str
		if kept := g.Get("/v1/responses/" + id); kept.Body != given.Raw || !given.Get("store").Bool() || given.Get("metadata.a").Str != "b" || given.Get("warnings").Exists() {
			t.Errorf("given\n%s\nkept\n%s", given.Raw, kept.Body)
		}
		if err := sdk(g).Delete(t.Context(), id); err == nil {
			t.Error("a caller with another token deleted it")
		}
		if deleted := g.Do(http.MethodDelete, "/v1/responses/"+id, ""); !deleted.Get("deleted").Bool() || deleted.Get("id").Str != id {
			t.Errorf("DELETE gives %s", deleted.Body)
		}
		wantError(t, g.Get("/v1/responses/"+id), 404, "response_not_found")
		wantError(t, g.Post("/v1/responses", follow(id, "And?")), 404, "previous_response_not_found")
	}
}

func TestWhatIsNotStoredForTheCallerIsNotFound(t *testing.T) {
	for name, c := range map[string]struct{ config, fields, later, ignored string }{
		"store false":    {fields: `,"store":false`},
		"turned off":     {config: "response_ttl: 0", fields: `,"store":true`, ignored: "store"},
		"another caller": {later: "Authorization: Bearer other"},
	} {
		t.Run(name, func(t *testing.T) {
			g := harness.Start(t, c.config)
			first := respond(t, g, ask(claude, `"input":"Hi"`+c.fields))
			if first.Get("store").Bool() != (c.later != "") || words(first.Get("warnings.0.keys")) != c.ignored {
				t.Errorf("got %s", first.Raw)
			}
			headers := []string{"X-Test: 1"}
			if c.later != "" {
				headers = []string{c.later}
			}
			id := first.Get("id").Str
			wantError(t, g.Get("/v1/responses/"+id, headers...), 404, "response_not_found")
			wantError(t, g.Get("/v1/responses/"+id+"/input_items", headers...), 404, "response_not_found")
			wantError(t, g.Post("/v1/responses", follow(id, "And?"), headers...), 404, "previous_response_not_found")
			wantError(t, g.Post("/v1/responses", ask(claude, `"input":[{"id":`+first.Get("output.0.id").Raw+`},{"role":"user","content":"And?"}]`), headers...), 404, "item_not_found")
			if n := len(g.Fake.Requests()); n != 1 {
				t.Errorf("the provider got %d requests", n)
			}
		})
	}
}

func TestChainHasEveryTurnButNotTheEarlierInstructions(t *testing.T) {
	const turns = 40 // more than two look-ups
	g := harness.Start(t, "")
	ids := []string{respond(t, g, ask(claude, `"instructions":"Rhyme.","input":"turn 0"`)).Get("id").Str}
	for i := 1; i < turns; i++ {
		ids = append(ids, respond(t, g, follow(ids[i-1], fmt.Sprint("turn ", i))).Get("id").Str)
	}
	sent := g.Fake.Last()
	if sent.Get("system").Exists() || sent.Get("messages.#").Int() != 2*turns-1 {
		t.Fatalf("the provider got %s", sent.Get("@this").Raw)
	}
	for i, message := range sent.Get("messages").Array() {
		if !strings.Contains(message.Raw, fmt.Sprintf(`turn %d"`, i/2)) {
			t.Errorf("message %d is %s", i, message.Raw)
		}
	}

	g.Do(http.MethodDelete, "/v1/responses/"+ids[3], "")
	broken := g.Post("/v1/responses", follow(ids[turns-1], "And?"))
	if wantError(t, broken, 404, "previous_response_not_found"); !strings.Contains(broken.Body, ids[3]) {
		t.Errorf("the missing one is not named: %s", broken.Body)
	}
}

func TestBodyLimitBoundsWhatIsRecalled(t *testing.T) {
	g := harness.Start(t, "limits: {body: 8000}")
	long := strings.Repeat("x", 3000)
	g.Fake.Queue(fake.Reply{Text: long})
	first := respond(t, g, ask(claude, `"input":"`+long+`"`))
	wantError(t, g.Post("/v1/responses", follow(first.Get("id").Str, long)), 413, "request_too_large")
	reference := `{"id":` + first.Get("output.0.id").Raw + `},`
	wantError(t, g.Post("/v1/responses", ask(claude, `"input":[`+strings.Repeat(reference, 3)+`{"role":"user","content":"And?"}]`)), 413, "request_too_large")
}

func TestReferencedItemOutlivesItsResponse(t *testing.T) {
	g := harness.Start(t, "")
	first := respond(t, g, ask(claude, `"input":"one"`))
	question := g.Get("/v1/responses/" + first.Get("id").Str + "/input_items").Get("first_id").Raw
	second := respond(t, g, ask(claude, `"input":[{"id":`+question+`},{"type":"item_reference","id":`+first.Get("output.0.id").Raw+`},{"role":"user","content":"two"}]`))
	g.Do(http.MethodDelete, "/v1/responses/"+first.Get("id").Str, "")
	respond(t, g, follow(second.Get("id").Str, "three"))
	if sent := g.Fake.Last(); sent.Get("messages.#").Int() != 5 || !strings.Contains(sent.Get("messages.1").Raw, "You said: one") {
		t.Errorf("the provider got %s", sent.Get("messages").Raw)
	}
}

func TestInputItemsArePaged(t *testing.T) {
	g := harness.Start(t, "")
	path := "/v1/responses/" + respond(t, g, ask(claude,
		`"input":[{"role":"user","content":"a"},{"id":"msg_1","role":"assistant","content":"b"},{"type":"message","role":"user","content":[{"type":"input_text","text":"c"}]}]`,
	)).Get("id").Str + "/input_items"
	for query, want := range map[string]string{
		"":                       "c b a; input_text output_text input_text; false",
		"?limit=2":               "c b; input_text output_text; true",
		"?after=msg_1":           "a; input_text; false",
		"?order=asc&after=msg_1": "c; input_text; false",
	} {
		page := g.Get(path + query)
		if got := words(page.Get("data.#.content.0.text")) + "; " + words(page.Get("data.#.content.0.type")) + "; " + page.Get("has_more").Raw; got != want {
			t.Errorf("%s gives %s", query, page.Body)
		}
	}
	for _, query := range []string{"?limit=0", "?limit=many", "?order=up", "?after=msg_2"} {
		wantError(t, g.Get(path+query), 400, "invalid_request")
	}
}

func TestUnansweredCallOfThePreviousResponseIsNamed(t *testing.T) {
	g := harness.Start(t, "")
	first := respond(t, g, ask(claude, `"input":"Hi","tools":[{"type":"function","name":"ping"}]`))
	if reply := g.Post("/v1/responses", follow(first.Get("id").Str, "Never mind.")); reply.Status != 400 || reply.Get("error.param").Str != "previous_response_id" {
		t.Errorf("got %s", reply.Body)
	}
}

func TestChainSurvivesARestart(t *testing.T) {
	config := "store: " + t.TempDir() + "/toolgate.db"
	g := harness.Start(t, config)
	id := respond(t, g, ask(claude, `"input":"one"`)).Get("id").Str
	g.Stop()
	g = harness.Start(t, config)
	if respond(t, g, follow(id, "two")); g.Fake.Last().Get("messages.#").Int() != 3 {
		t.Errorf("the provider got %s", g.Fake.Last().Get("messages").Raw)
	}
}
