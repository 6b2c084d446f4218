package responses

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"toolgate/internal/dev/transcript"
	"toolgate/translate"
)

func newDecoder(emit func(translate.Event)) translate.Decoder {
	return NewDecoder(&translate.Call{}, plainModel, emit)
}

func streamed(kind string, position int, fields string) string {
	return fmt.Sprintf(`{"type":"response.%s","output_index":%d,%s}`, kind, position, fields)
}

func added(position int, item string) string {
	return streamed("output_item.added", position, `"item":`+item)
}

func done(position int, item string) string {
	return streamed("output_item.done", position, `"item":`+item)
}

func annotated(annotation string) string {
	return streamed("output_text.annotation.added", 0, `"content_index":0,"annotation":`+annotation)
}

func completed(items ...string) string {
	return `{"status":"completed","output":[` + strings.Join(items, ",") + "]}"
}

func last(status, response string) string { return streamed(status, 0, `"response":`+response) }

const (
	reasoned = `{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"a"},{"type":"summary_text","text":"b"}],"encrypted_content":"final"}`
	cited    = `{"type":"message","phase":"final_answer","content":[{"type":"output_text","text":"Київ","logprobs":[{"token":"K"}],` +
		`"annotations":[{"type":"url_citation","url":"u","title":"T","start_index":0,"end_index":4},{"type":"file_path"}]},{"type":"refusal","refusal":"no"}]}`
	linked   = `{"type":"url_citation","url":"u","title":"T","start_index":0,"end_index":4}`
	calledF  = `{"type":"function_call","call_id":"a","namespace":"n","name":"f","arguments":"{}"}`
	calledG  = `{"type":"custom_tool_call","call_id":"b","name":"g","input":"x"}`
	searched = `{"type":"web_search_call","id":"ws_1","status":"completed","action":{"type":"search","query":"q","sources":[{"url":"u"},{"type":"api"}]}}`
	opened   = `{"type":"web_search_call","id":"ws_2","status":"failed","action":{"type":"open_page","url":"v"}}`
	unknown  = `{"type":"tool_search_call","arguments":{},"action":[]}`
	spent    = `{"status":"failed","error":{"code":"server_error","message":"m"},"usage":{"input_tokens":5}}`
	finished = "0 finish stop completed"
)

// Each answer is given whole, streamed or both, and want has its events, with "; " between them.
var answers = []struct {
	name   string
	whole  string
	stream []string
	want   string
	usage  translate.Usage
}{
	{name: "reasoning keeps the content that it ends with", whole: completed(reasoned), stream: []string{
		added(0, `{"type":"reasoning","id":"rs_1","encrypted_content":"early"}`), streamed("reasoning_summary_text.delta", 0, `"delta":"a"`),
		streamed("reasoning_summary_text.delta", 0, `"summary_index":1,"delta":"b"`), done(0, reasoned), last("completed", completed(reasoned)), "[DONE]"},
		want: `0.0 reasoning; 0.0 + a\n\nb; 0.0 end rs_1 final; ` + finished},
	{name: "a message", whole: completed(cited), stream: []string{
		added(0, `{"type":"message","phase":"final_answer"}`), streamed("output_text.delta", 0, `"delta":"Ки","logprobs":[]`),
		streamed("output_text.delta", 0, `"delta":"їв","logprobs":[{"token":"K"}]`), done(0, cited), last("completed", completed(cited))},
		want: `0.0 text final_answer; 0.0 + Київ[{"token":"K"}]; 0.0 cites 0-4 u T; 0.1 refusal final_answer; 0.1 + no; 0.0 end; 0.1 end; ` + finished},
	{name: "a citation that the item repeats", stream: []string{
		added(0, `{"type":"message"}`), streamed("output_text.delta", 0, `"delta":"Київ"`), annotated(linked), done(0, cited), last("completed", completed(cited))},
		want: "0.0 text; 0.0 + Київ; 0.0 cites 0-4 u T; 0.1 refusal; 0.1 + no; 0.0 end; 0.1 end; " + finished},
	{name: "a citation that the item lacks", stream: []string{
		added(0, `{"type":"message"}`), annotated(linked), streamed("output_text.delta", 0, `"delta":"Київ"`), annotated(`{"type":"file_path"}`), annotated("null"),
		done(0, `{"type":"message","content":[{"type":"output_text","text":"Київ","annotations":[]}]}`), annotated(linked), last("completed", "{}")},
		want: "0.0 text; 0.0 + Київ; 0.0 cites 0-4 u T; 0.0 end; " + finished},
	{name: "a citation with no item", stream: []string{streamed("output_text.delta", 0, `"delta":"Київ"`), annotated(linked), last("completed", "{}")},
		want: "0.0 text; 0.0 + Київ; 0.0 cites 0-4 u T; 0.0 end; " + finished},
	{name: "calls, with and without deltas", whole: completed(calledF, calledG), stream: []string{
		added(0, calledF), done(0, calledF), added(1, calledG), streamed("custom_tool_call_input.delta", 1, `"delta":"x"`), last("completed", completed(calledF, calledG))},
		want: "0.0 call a n f; 0.0 + {}; 0.0 end; 0.1 custom b g; 0.1 + x; 0.1 end; " + finished},
	{name: "the limit is hit inside a call", stream: []string{
		added(0, calledF), streamed("function_call_arguments.delta", 0, `"delta":"{\"a"`), last("incomplete", `{"incomplete_details":{"reason":"max_output_tokens"}}`)},
		want: `0.0 call a n f; 0.0 + {\"a; 0.0 end; 0 finish length max_output_tokens`},
	{name: "only searches are billed", whole: `{"status":"completed","usage":{},"output":[` + searched + "," + opened + "]}",
		stream: []string{added(0, `{"type":"web_search_call","id":"ws_1"}`), done(0, searched), done(1, opened), last("completed", `{"usage":{}}`)},
		want: "web_search ws_1; web_search ws_1 q u; 0.0 opaque; 0.0 end " + searched +
			"; web_search ws_2; web_search ws_2 failed v; 0.1 opaque; 0.1 end " + opened + "; " + finished, usage: translate.Usage{Searches: 1}},
	{name: "usage", whole: `{"status":"incomplete","incomplete_details":{"reason":"steered"},"service_tier":"flex","tool_usage":{"web_search":{"num_requests":4}},` +
		`"usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":2,"cache_write_tokens":3},"output_tokens":7,"output_tokens_details":{"reasoning_tokens":6}}}`,
		want: "0 finish incomplete steered", usage: translate.Usage{Input: 9, CacheRead: 2, CacheWrite: 3, Output: 7, Reasoning: 6, Searches: 4, ServiceTier: "flex"}},
	{name: "a filter", whole: `{"status":"incomplete","incomplete_details":{"reason":"content_filter"}}`, want: "0 finish content_filter content_filter"},
	{name: "code and images", whole: completed(`{"type":"code_interpreter_call","id":"ci","code":"x","outputs":[{"type":"logs","logs":"y"}]}`, `{"type":"image_generation_call","id":"ig"}`),
		want: "code_execution ci; code_execution ci x y; image_generation ig output_not_supported (reported); " + finished},
	{name: "unknown items and events", whole: completed(unknown), stream: []string{added(0, unknown), streamed("shell.delta", 0, `"delta":{}`), last("completed", completed(unknown))}, want: finished},
	{name: "a failure is still charged", whole: spent, stream: []string{last("failed", spent)}, want: "error 500 server_error: OpenAI error (server_error): m", usage: translate.Usage{Input: 5}},
	{name: "a flat error", stream: []string{`{"type":"error","code":"rate_limit_exceeded","message":"m"}`}, want: "error 429 rate_limit_exceeded: OpenAI error (rate_limit_exceeded): m"},
	{name: "a bare error", whole: `{"error":{"message":"m"}}`, stream: []string{`{"error":{"message":"m"}}`}, want: "error 502 provider_error: OpenAI error (502): m"},
	{name: "a cut answer", whole: `{"status":"in_progress"}`, stream: []string{last("created", "{}"), "[DONE]"},
		want: "error 502 provider_answer_truncated: OpenAI stopped sending before the answer was complete."},
	{name: "nonsense", whole: "{}", stream: []string{streamed("function_call_arguments.delta", 3, `"delta":"a"`)}, want: "error 502 provider_answer_invalid: OpenAI sent an answer that could not be read."},
	{name: "the last event has other positions", stream: []string{
		added(0, `{"type":"message"}`), streamed("output_text.delta", 0, `"delta":"a"`),
		last("completed", completed(searched, `{"type":"message","content":[{"type":"output_text","text":"a"}]}`))},
		want: "0.0 text; 0.0 + a; web_search ws_1 (reported); web_search ws_1 q u (reported); 0.1 opaque; 0.1 end " + searched + "; 0.0 end; " + finished},
	{name: "text with no item", stream: []string{streamed("output_text.delta", 3, `"delta":"a"`), last("completed", "{}")}, want: "0.0 text; 0.0 + a; 0.0 end; " + finished},
	{name: "text whose item comes only at the end", stream: []string{
		streamed("output_text.delta", 0, `"delta":"a"`), last("completed", completed(searched, `{"type":"message","content":[{"type":"output_text","text":"a"}]}`))},
		want: "0.0 text; 0.0 + a; web_search ws_1 (reported); web_search ws_1 q u (reported); 0.1 opaque; 0.1 end " + searched + "; 0.0 end; " + finished},
}

func TestDecode(t *testing.T) {
	for _, test := range answers {
		check := func(how string, tr *transcript.Transcript) {
			if diff := cmp.Diff(strings.Split(test.want, "; "), tr.Lines) + cmp.Diff(test.usage, tr.Usage); diff != "" {
				t.Errorf("%s, %s: %s", test.name, how, diff)
			}
		}
		if test.whole != "" {
			check("whole", transcript.Whole(t, newDecoder, test.whole))
		}
		if test.stream != nil {
			check("streamed", transcript.Stream(t, newDecoder, test.stream...))
		}
	}
}

func TestStateReturnsInOrder(t *testing.T) {
	const thought = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"gAA"}`
	answer := transcript.Whole(t, newDecoder, completed(thought, searched, calledF, calledG))
	call := &translate.Call{Messages: []translate.Message{{Role: translate.Assistant, Items: answer.Items}}}
	checkCall(t, call, plainModel, `"input":[`+thought+","+searched+","+calledF+","+calledG+"]", "")
}

func FuzzDecoder(f *testing.F) {
	for _, answer := range answers {
		f.Add(answer.whole, strings.Join(answer.stream, "\n"))
	}
	f.Fuzz(func(t *testing.T, whole, stream string) {
		transcript.Whole(t, newDecoder, whole)
		transcript.Stream(t, newDecoder, strings.Split(stream, "\n")...)
	})
}

const textDelta = `{"type":"response.output_text.delta","content_index":0,"delta":"Hello","item_id":"msg_0650041af59a85d4016967e46040a881918e0e903b86e7e03e",` +
	`"logprobs":[],"obfuscation":"AuSfMuZWKZRmD","output_index":0,"sequence_number":4}`

func TestDecoderAllocations(t *testing.T) {
	transcript.WholeAllocates(t, 22, newDecoder, `{"id":"resp_1","model":"m","status":"completed","usage":{"input_tokens":9,"output_tokens":2},`+
		`"output":[{"type":"message","id":"msg_1","content":[{"type":"output_text","text":"Hello there","annotations":[],"logprobs":[]}]}]}`)
	transcript.DeltaAllocates(t, 0, newDecoder, added(0, `{"type":"message"}`), textDelta)
}

func BenchmarkTextDelta(b *testing.B) {
	decoder := newDecoder(func(translate.Event) {})
	err := decoder.Chunk([]byte(added(0, `{"type":"message"}`)))
	data := []byte(textDelta)
	b.ReportAllocs()
	for b.Loop() {
		if err != nil {
			b.Fatal(err)
		}
		err = decoder.Chunk(data)
	}
}

// A raw line break in a delta would end the event that carries it to the caller.
func TestDeltaWithControlCharacterIsRefused(t *testing.T) {
	for _, text := range []string{"a\nb", strings.Repeat("a", 200) + "\n" + strings.Repeat("b", 200), `\q`} {
		tr := transcript.Stream(t, newDecoder, added(0, `{"type":"message"}`), streamed("output_text.delta", 0, `"delta":"`+text+`"`))
		if tr.Err == nil || tr.Err.Code != "provider_answer_invalid" {
			t.Errorf("%q: got %s", text, tr)
		}
	}
}
