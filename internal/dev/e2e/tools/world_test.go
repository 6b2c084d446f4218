// Package tools_test drives the proxy's tool loop and its forwarding as apps do.
// Every site and backend is a loopback server of the test's own.
package tools_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

const (
	localModel = "local/qwen3"
	madePNG    = "\x89PNG\r\n\x1a\nthe bytes of a picture"
)

// A world is a gateway with one server that is its search backend, its image backend and every site.
type world struct {
	*harness.Gateway
	t    *testing.T
	site string

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
	visits   []string // queries and pages
	uploads  []string
}

// A setup fills the gaps in a world's configuration.
type setup struct {
	model, tools string
	// operation, loop and read are further keys of the operation, builtin_tools and web_read.
	operation, loop, read string
	// local describes the local model, models another, and rest has further top-level keys.
	local, models, rest string
}

func newWorld(t *testing.T, s setup) *world {
	t.Helper()
	w := &world{t: t, handlers: map[string]http.HandlerFunc{}}
	server := httptest.NewServer(w)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	w.site = server.URL
	w.Gateway = harness.Start(t, fmt.Sprintf(`
models:
  local/qwen3: {vision: true, image_tools: {generation: 0.04, edit: 0.05}, %s}
  %s
builtin_tools: {
  web_search: {backend: searxng, base_url: "${SITE}", price_usd: 0.01},
  web_read: {price_usd: 0.002, %s},
  image_backend: {base_url: "${SITE}"}, %s}
operations:
  ask: {model: %s, max_output_tokens: 2000, input_overrides: {functions: true}, tools: [%s], %s}
%s`, cmp.Or(s.local, "context_window: 200000, prices: {input: 1, output: 10}"), s.models, cmp.Or(s.read, "allow_private_targets: true"), s.loop,
		cmp.Or(s.model, localModel), cmp.Or(s.tools, searchTool+","+fetchTool), s.operation, s.rest), "SITE="+w.site)
	return w
}

const (
	searchTool = "{type: web_search, run: proxy, max_uses: 3}"
	fetchTool  = "{type: web_fetch, run: proxy, max_uses: 3}"
)

func (w *world) handle(path string, handler http.HandlerFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.handlers[path] = handler
}

func (w *world) page(path, html string) {
	w.handle(path, func(out http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(out, "<html><body>"+html) })
}

func (w *world) visited() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.visits)
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	handler, answer := w.handlers[r.URL.Path], "{}"
	switch r.URL.Path {
	case "/search":
		query := r.FormValue("q")
		w.visits = append(w.visits, "search "+query)
		answer = fmt.Sprintf(`{"results":[{"url":"%[1]s/%[2]s/1","title":"One","content":"First about %[2]s."},
			{"url":"%[1]s/%[2]s/2","title":"Two","content":"Second about %[2]s."}]}`, w.site, strings.Fields(query)[0])
	case "/upload/image":
		file, _, _ := r.FormFile("image")
		data, _ := io.ReadAll(file)
		w.uploads, answer = append(w.uploads, string(data)), `{"name":"in.png","subfolder":"","type":"input"}`
	case "/prompt":
		answer = `{"prompt_id":"job"}`
	case "/history/job":
		answer = `{"job":{"status":{"status_str":"success","completed":true},"outputs":{"7":{"images":[{"filename":"a.png","type":"output"}]}}}}`
	case "/view":
		answer = madePNG
	case "/history", "/queue", "/interrupt":
	default:
		w.visits = append(w.visits, r.RequestURI)
		answer = "<html><title>A page</title><p>The text of " + r.URL.Path
	}
	w.mu.Unlock()
	if handler != nil {
		handler(out, r)
		return
	}
	_, _ = io.WriteString(out, answer)
}

// eachWay runs test for a model of each wire format and a local one, streamed and not.
func eachWay(t *testing.T, test func(t *testing.T, model string, streamed bool)) {
	models := []string{localModel}
	for _, model := range harness.Models {
		models = append(models, model)
	}
	var running sync.WaitGroup // all at once, since each spends most of its time waiting for its gateway to drain
	for _, model := range models {
		for _, streamed := range []bool{false, true} {
			running.Go(func() {
				t.Run(fmt.Sprintf("%s streamed=%v", model, streamed), func(t *testing.T) { test(t, model, streamed) })
			})
		}
	}
	running.Wait()
}

func call(name, key, value string) fake.Call {
	return fake.Call{Name: name, Arguments: fmt.Sprintf(`{%q:%q}`, key, value)}
}

func search(query string) fake.Call { return call("web_search", "query", query) }

func fetch(url string) fake.Call { return call("web_fetch", "url", url) }

func calls(made ...fake.Call) fake.Reply { return fake.Reply{Calls: made} }

func says(text string) fake.Reply { return fake.Reply{Text: text} }

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func user(text string) string { return `{"role":"user","content":` + quoted(text) + `}` }

func request(streamed bool, keys string, messages ...string) string {
	if streamed {
		keys += `"stream":true,"stream_options":{"include_usage":true},`
	}
	return `{"model":"ask",` + keys + `"messages":[` + strings.Join(messages, ",") + `]}`
}

// An answer is what a client makes of a reply, streamed or not.
type answer struct {
	harness.Reply
	content, finish string
	calls           []fake.Call
	annotations     []gjson.Result
	warnings        []string
	facts, usage    gjson.Result
}

// ask sends the messages with further keys, each followed by a comma. The call
// must succeed within its ceiling, and the provider must have refused nothing.
func (w *world) ask(streamed bool, keys string, messages ...string) answer {
	w.t.Helper()
	a := answer{Reply: w.Chat(request(streamed, keys, messages...))}
	for i, sent := range w.Fake.Requests() {
		if sent.Refusal != nil {
			w.t.Fatalf("the provider refused request %d: %v\n%s", i+1, sent.Refusal, sent.Body)
		}
	}
	pieces, key := []gjson.Result{gjson.Parse(a.Body)}, "choices.0.message."
	if streamed {
		pieces, key = a.Events(), "choices.0.delta."
	}
	for _, piece := range pieces {
		a.content += piece.Get(key + "content").Str
		a.finish += piece.Get("choices.0.finish_reason").Str
		a.annotations = append(a.annotations, piece.Get(key+"annotations.#.url_citation").Array()...)
		a.warnings = append(a.warnings, texts(piece.Get("warnings.#.code"))...)
		for _, made := range piece.Get(key + "tool_calls").Array() {
			if id := made.Get("id").Str; id != "" {
				a.calls = append(a.calls, fake.Call{ID: id, Name: made.Get("function.name").Str})
			}
			if streamed && int(made.Get("index").Int()) != len(a.calls)-1 {
				w.t.Errorf("call %d has the delta %s", len(a.calls)-1, made)
			}
			a.calls[len(a.calls)-1].Arguments += made.Get("function.arguments").Str
		}
		if piece.Get("toolgate").Exists() {
			a.facts = piece.Get("toolgate")
		}
		if piece.Get("usage").IsObject() {
			a.usage = piece.Get("usage")
		}
	}
	if a.Status != http.StatusOK || !a.facts.Exists() {
		w.t.Fatalf("status %d: %s", a.Status, a.Body)
	}
	if receipt := a.facts.Get("receipt"); receipt.Get("cost").Float() > receipt.Get("ceiling").Float() {
		w.t.Errorf("the cost is above the ceiling: %s", receipt)
	}
	return a
}

// message returns the answer as a plain client sends it back.
func (a answer) message() string {
	var made []string
	for _, c := range a.calls {
		made = append(made, fmt.Sprintf(`{"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}`, c.ID, c.Name, quoted(c.Arguments)))
	}
	if made == nil {
		return `{"role":"assistant","content":` + quoted(a.content) + `}`
	}
	return `{"role":"assistant","content":` + quoted(a.content) + `,"tool_calls":[` + strings.Join(made, ",") + `]}`
}

func (a answer) result(i int, text string) string {
	return fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":%q}`, a.calls[i].ID, text)
}

func (a answer) toolErrors() []string { return texts(a.facts.Get("tool_errors.#.code")) }

func (w *world) trace(r harness.Reply, headers ...string) gjson.Result {
	return w.Get("/v1/executions/"+r.Header.Get("X-Toolgate-Execution-Id"), headers...).Get("trace")
}

func (w *world) loopOutcome(a answer) string { return w.trace(a.Reply).Get("attempts.0.loop").Str }

// offered returns the names of the functions that a provider was sent, in any format.
func offered(sent *fake.Request) []string {
	return slices.Concat(texts(sent.Get("tools.#.name")), texts(sent.Get("tools.#.function.name")), texts(sent.Get("tools.#.functionDeclarations.#.name|@flatten")))
}

func texts(list gjson.Result) (all []string) {
	for _, entry := range list.Array() {
		all = append(all, entry.String())
	}
	return all
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func holds[T string | []byte](t *testing.T, what string, got T, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(string(got), want) {
			t.Errorf("%s lacks %q: %.2000s", what, want, got)
		}
	}
}

func lacks[T string | []byte](t *testing.T, what string, got T, unwanted string) {
	t.Helper()
	if at := strings.Index(string(got), unwanted); at >= 0 {
		t.Errorf("%s holds %q: %.400q", what, unwanted, got[max(0, at-200):])
	}
}

func await(t *testing.T, what string, event <-chan struct{}) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(30 * time.Second):
		t.Fatalf("still waiting for %s", what)
	}
}

// logged waits for a line of the log that holds text. The log is written in batches.
func logged(t *testing.T, g *harness.Gateway, text string) gjson.Result {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		for line := range strings.Lines(g.Logs()) {
			if strings.Contains(line, text) {
				return gjson.Parse(line)
			}
		}
	}
	t.Fatalf("the log lacks %q:\n%s", text, g.Logs())
	return gjson.Result{}
}
