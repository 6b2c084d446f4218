package anthropic_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"toolgate/internal/dev/transcript"
	"toolgate/translate"
	"toolgate/translate/anthropic"
	"toolgate/translate/span"
)

// An answer gathers events, and fails the test if they come in an order that is not allowed.
type answer struct {
	t      *testing.T
	log    []string // all but deltas and usage
	items  []item
	open   bool
	usage  translate.Usage
	finish translate.FinishReason
}

func (a *answer) take(e translate.Event) {
	inItem := e.Kind == translate.EventDelta || e.Kind == translate.EventItemEnd || e.Kind == translate.EventCitation
	if a.finish != "" || (a.log == nil) != (e.Kind == translate.EventHead) || inItem && (!a.open || e.Index != len(a.items)-1) ||
		e.Kind == translate.EventItemStart && (a.open || e.Index != len(a.items)) || e.Kind == translate.EventFinish && a.open {
		a.t.Fatalf("event %+v after %q", e, a.log)
	}
	logf := func(format string, args ...any) { a.log = append(a.log, fmt.Sprintf(format, args...)) }
	switch e.Kind {
	case translate.EventHead:
		logf("head %s %s", e.Head.ID, e.Head.Model)
	case translate.EventItemStart:
		a.items, a.open = append(a.items, item{Kind: e.Item.Kind, ID: strings.Clone(e.Item.ID), Name: strings.Clone(e.Item.Name)}), true
	case translate.EventDelta:
		a.items[e.Index].Text += e.Text.Clone()
	case translate.EventItemEnd:
		ended := &a.items[e.Index]
		var state translate.State
		if a.open = false; e.State != nil {
			state = translate.State{Signature: e.State.Signature.Clone(), Redacted: e.State.Redacted, Native: e.State.Native.Clone()}
			ended.State = &state
		}
		kind := [...]string{translate.Text: "text", translate.Refusal: "refusal", translate.Reasoning: "thought", translate.FunctionCall: "call", translate.Opaque: "opaque"}[ended.Kind]
		logf("%s", strings.Join(strings.Fields(fmt.Sprintln(kind, ended.ID, ended.Name, ended.Text, state.Signature, state.Native)), " "))
	case translate.EventCitation:
		logf("citation %v", *e.Citation)
	case translate.EventToolUse:
		u := e.ToolUse
		logf("use %s %s %v %v %q", u.ID, u.Kind, u.Queries, u.Sources, u.Code+u.Output+u.Error)
	case translate.EventUsage:
		a.usage = *e.Usage
	case translate.EventFinish:
		a.finish = e.Finish.Reason
		logf("finish %s %s", e.Finish.Reason, e.Finish.Native)
	}
}

func decodeWhole(t *testing.T, c *call, body string) (*answer, error) {
	a := &answer{t: t}
	return a, anthropic.NewDecoder(c, budgeted, a.take).Whole([]byte(body))
}

// decodeStream wipes each chunk after use, to catch whatever still points into it.
func decodeStream(t *testing.T, c *call, chunks ...string) (*answer, error) {
	a := &answer{t: t}
	d := anthropic.NewDecoder(c, budgeted, a.take)
	for _, chunk := range chunks {
		data := []byte(chunk)
		err := d.Chunk(data)
		if clear(data); err != nil {
			return a, err
		}
	}
	return a, d.End()
}

const messageStart = `{"type":"message_start","message":{"type":"message","id":"id","model":"m","content":[],"stop_reason":null,` +
	`"usage":{"input_tokens":1,"cache_creation_input_tokens":700,"cache_creation":{"ephemeral_1h_input_tokens":700},"output_tokens":1,"service_tier":"standard"}}}`

// stream spells a response. Each block is its start, then its deltas.
func stream(reason string, blocks ...[]string) []string {
	chunks := []string{messageStart, `{"type":"ping"}`, `{"type":"new","delta":7}`}
	for i, b := range blocks {
		chunks = append(chunks, fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, i, b[0]))
		for _, delta := range b[1:] {
			chunks = append(chunks, fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":%s}`, i, delta))
		}
		chunks = append(chunks, fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, i))
	}
	return append(chunks, `{"type":"message_delta","delta":{`+reason+`},"usage":{"input_tokens":10,"cache_creation_input_tokens":1000,"cache_read_input_tokens":500,`+
		`"output_tokens":20,"output_tokens_details":{"thinking_tokens":5},"server_tool_use":{"web_search_requests":2,"web_fetch_requests":1}}}`, `{"type":"message_stop"}`)
}

func textDelta(text string) string { return `{"type":"text_delta","text":"` + text + `"}` }
func inputDelta(json string) string {
	return `{"type":"input_json_delta","partial_json":"` + string(span.Quote(json)) + `"}`
}

const (
	endTurn     = `"stop_reason":"end_turn"`
	fetchJSON   = `{"type":"server_tool_use","id":"f","name":"web_fetch","input":{"url":"https://b.example"}}`
	fetchedJSON = `{"type":"web_fetch_tool_result","tool_use_id":"f","content":{"type":"web_fetch_result","url":"https://b.example","content":{"type":"document","title":"B"}}}`
	failedJSON  = `{"type":"web_search_tool_result","tool_use_id":"s","content":{"type":"web_search_tool_result_error","error_code":"max_uses_exceeded"}}`
	bashJSON    = `{"type":"server_tool_use","id":"c","name":"bash_code_execution","input":{"command":"ls"}}`
	ranJSON     = `{"type":"bash_code_execution_tool_result","tool_use_id":"c","content":{"stdout":"a","stderr":"b","content":[]}}`
)

var responses = []struct {
	name   string
	reason string
	whole  []string
	blocks [][]string // if the stream does not send each block whole
	want   []string
}{
	{name: "thinking, text and calls", reason: `"stop_reason":"tool_use"`,
		whole: []string{thoughtJSON, `{"type":"redacted_thinking","data":"d"}`, says("ab"), pingCallJSON, `{"type":"tool_use","id":"b","name":"f","input":{"x":"\n"}}`},
		blocks: [][]string{
			{`{"type":"thinking","thinking":"","signature":""}`, `{"type":"thinking_delta","thinking":"Hm"}`, `{"type":"signature_delta","signature":"s+"}`, `{"type":"signature_delta","signature":"/="}`},
			{`{"type":"redacted_thinking","data":"d"}`}, {says(""), textDelta("a"), `{"type":"new_delta"}`, textDelta("b")}, {pingCallJSON, inputDelta("")},
			{`{"type":"tool_use","id":"b","name":"f","input":{}}`, inputDelta(`{"x":"\`), inputDelta(`n"}`)}},
		want: []string{"thought Hm s+/=", "thought d", "text ab", "call a ping", `call b f {\"x\":\"\\n\"}`, "finish tool_calls tool_use"}},
	{name: "a search", reason: endTurn,
		whole: []string{useJSON, foundJSON, `{"type":"text","text":"Київ\n\ud83d\ude00","citations":` + citationsJSON + `}`},
		blocks: [][]string{{`{"type":"server_tool_use","id":"s","name":"web_search","input":{}}`, inputDelta(`{"query"`), inputDelta(`:"q"}`)}, {foundJSON},
			{`{"type":"text","text":"","citations":[]}`, `{"type":"citations_delta","citation":` + citationJSON + `}`, textDelta("Київ"), textDelta(`\n\ud83d\ude00`)}},
		want: []string{`use s web_search [] [] ""`, `use s web_search [q] [] ""`, "opaque " + useJSON, `use s web_search [] [{https://a.example A {"page_age":"May"}}] ""`, "opaque " + foundJSON,
			"citation {https://a.example A c 0 6}", `text Київ\n\ud83d\ude00 ` + citationsJSON, "finish stop end_turn"}},
	{name: "a failed search", reason: `"stop_reason":"pause_turn"`, whole: []string{failedJSON},
		want: []string{`use s web_search [] [] "max_uses_exceeded"`, "opaque " + failedJSON, "finish paused pause_turn"}},
	{name: "code", reason: `"stop_reason":"max_tokens"`, whole: []string{bashJSON, ranJSON},
		want: []string{`use c code_execution [] [] ""`, `use c code_execution [] [] "ls"`, "opaque " + bashJSON, `use c code_execution [] [] "ab"`, "opaque " + ranJSON, "finish length max_tokens"}},
	{name: "what is new", reason: `"stop_reason":"new"`, whole: []string{`{"type":"new","text":{},"id":1}`}, want: []string{`opaque {"type":"new","text":{},"id":1}`, "finish incomplete new"}},
	{name: "a refusal", reason: `"stop_reason":"refusal","stop_details":{"explanation":"No."}`, want: []string{"refusal No.", "finish content_filter refusal"}},
	{name: "a stop sequence", reason: `"stop_reason":"stop_sequence","stop_details":null`, want: []string{"finish stop stop_sequence"}},
	{name: "a full window", reason: `"stop_reason":"model_context_window_exceeded"`, want: []string{"finish incomplete model_context_window_exceeded"}},
}

func TestWholeAndStreamAgree(t *testing.T) {
	for _, c := range responses {
		t.Run(c.name, func(t *testing.T) {
			if c.blocks == nil {
				c.blocks = slices.Collect(slices.Chunk(c.whole, 1))
			}
			want := append([]string{"head id m"}, c.want...)
			whole, wholeErr := decodeWhole(t, &call{}, `{"id":"id","model":"m","content":[`+strings.Join(c.whole, ",")+`],`+c.reason+`}`)
			streamed, streamErr := decodeStream(t, &call{}, stream(c.reason, c.blocks...)...)
			if err := cmp.Or(wholeErr, streamErr); err != nil || !slices.Equal(whole.log, want) || !slices.Equal(streamed.log, want) {
				t.Errorf("error %v\nwhole    %q\nstreamed %q\nwant     %q", err, whole.log, streamed.log, want)
			}
		})
	}
}

func TestUsage(t *testing.T) {
	cut, _ := decodeStream(t, &call{}, messageStart)
	if want := (translate.Usage{Input: 701, CacheWrite: 700, CacheWrite1h: 700, Output: 1, ServiceTier: "default"}); cut.usage != want {
		t.Errorf("at the start: got %+v, want %+v", cut.usage, want)
	}
	a, _ := decodeStream(t, &call{}, stream(endTurn)...)
	if want := (translate.Usage{Input: 1510, CacheRead: 500, CacheWrite: 1000, CacheWrite1h: 700, Output: 20, Reasoning: 5, Searches: 2, Fetches: 1, ServiceTier: "default"}); a.usage != want {
		t.Errorf("at the end: got %+v, want %+v", a.usage, want)
	}
}

func TestFetchCitationsFindTheirPage(t *testing.T) {
	c := &call{Builtins: []translate.Builtin{{Kind: translate.WebFetch}}, Messages: messages{user(file("text/plain", "x")), assistant(opaque(fetchJSON), opaque(fetchedJSON))}}
	for location, want := range map[string]string{
		`"document_index":0`:                      "",
		`"document_index":1,"document_title":"B"`: "citation {https://b.example B c 0 1}",
		`"document_index":2`:                      "citation {https://c.example C c 0 1}",
		`"document_index":1,"document_title":"C"`: "citation {https://c.example C c 0 1}",
		`"document_index":9`:                      "",
	} {
		a, err := decodeStream(t, c, stream(endTurn,
			[]string{strings.NewReplacer("b.example", "c.example", `"B"`, `"C"`).Replace(fetchedJSON)},
			[]string{says("a"), `{"type":"citations_delta","citation":{"type":"char_location","cited_text":"c",` + location + `}}`})...)
		got := strings.Join(slices.DeleteFunc(a.log, func(line string) bool { return !strings.HasPrefix(line, "citation") }), "")
		if err != nil || got != want {
			t.Errorf("%s: got %q, %v, want %q", location, got, err, want)
		}
	}
}

func TestStreamMayOpenWithABareMessage(t *testing.T) {
	chunks := stream(endTurn, []string{says("a")})
	chunks[0] = `{"type":"message_start","message":{"id":"m"}}`
	if a, err := decodeStream(t, &call{}, chunks...); err != nil || a.finish == "" {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestBrokenStreams(t *testing.T) {
	const garbled, truncated = "502 provider_answer_invalid", "502 provider_answer_truncated"
	complete := stream(endTurn, []string{says("a")})
	for name, c := range map[string]struct {
		chunks []string
		want   string
	}{
		"nothing":             {nil, truncated},
		"no message_stop":     {complete[:len(complete)-1], truncated},
		"no reason":           {[]string{messageStart, `{"type":"message_stop"}`}, truncated},
		"no start":            {complete[1:], garbled},
		"two starts":          {[]string{messageStart, messageStart}, garbled},
		"not JSON":            {[]string{messageStart, `<html>`}, garbled},
		"a stray delta":       {[]string{messageStart, `{"type":"content_block_delta","index":0,"delta":` + textDelta("a") + `}`}, garbled},
		"a bad escape":        {stream(endTurn, []string{says(""), textDelta(`\q`)}), garbled},
		"negative usage":      {[]string{messageStart, `{"type":"message_delta","usage":{"output_tokens":-1}}`}, garbled},
		"overloaded":          {[]string{messageStart, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`}, "503 provider_error"},
		"an error of Google":  {[]string{`{"error":{"code":429,"status":"RESOURCE_EXHAUSTED"}}`}, "429 rate_limit_exceeded"},
		"a schema not upheld": {stream(`"stop_reason":"schema_enforcement_failed"`), "502 provider_error"},
	} {
		a, err := decodeStream(t, &call{}, c.chunks...)
		var got *translate.Error
		if !errors.As(err, &got) || fmt.Sprint(got.Status, " ", got.Code) != c.want || a.finish != "" {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func FuzzDecoder(f *testing.F) {
	for _, c := range responses {
		f.Add(strings.Join(stream(c.reason, c.blocks...), "\n"))
		f.Add(`{"content":[` + strings.Join(c.whole, ",") + `],` + c.reason + `}`)
	}
	f.Fuzz(func(t *testing.T, body string) {
		check := func(a *answer, err error) {
			var ours *translate.Error
			if err != nil && !errors.As(err, &ours) || (err == nil) != (a.finish != "") {
				t.Fatalf("error %v with finish %q", err, a.finish)
			}
			if replayed, _, refusal := encode(call{Builtins: search, Messages: messages{hello, assistant(a.items...)}}, budgeted); refusal != nil || !json.Valid([]byte(replayed)) {
				t.Fatalf("replayed as %q: %v", replayed, refusal)
			}
		}
		check(decodeWhole(t, &call{}, body))
		check(decodeStream(t, &call{}, strings.Split(body, "\n")...))
	})
}

func TestDecoderAllocations(t *testing.T) {
	asked := new(call)
	newDecoder := func(emit func(translate.Event)) translate.Decoder { return anthropic.NewDecoder(asked, budgeted, emit) }
	transcript.WholeAllocates(t, 2, newDecoder, `{"type":"message","id":"msg_1","model":"m","role":"assistant","content":[`+says("Hello there")+
		`],"stop_reason":"end_turn","usage":{"input_tokens":9,"output_tokens":2,"service_tier":"standard"}}`)
	transcript.DeltaAllocates(t, 0, newDecoder, messageStart, `{"type":"content_block_start","index":0,"content_block":`+says("")+`}`,
		`{"type":"content_block_delta","index":0,"delta":`+textDelta(" a few words")+`}`)
}

// textStream returns a decoder inside a text block, and a delta for it.
func textStream(t testing.TB) (translate.Decoder, []byte) {
	d := anthropic.NewDecoder(&call{}, budgeted, func(translate.Event) {})
	if err := cmp.Or(d.Chunk([]byte(messageStart)), d.Chunk([]byte(`{"type":"content_block_start","index":0,"content_block":`+says("")+`}`))); err != nil {
		t.Fatal(err)
	}
	return d, []byte(`{"type":"content_block_delta","index":0,"delta":` + textDelta(` a few words\n`) + `}`)
}

func BenchmarkTextDelta(b *testing.B) {
	d, delta := textStream(b)
	b.ReportAllocs()
	for b.Loop() {
		if err := d.Chunk(delta); err != nil {
			b.Fatal(err)
		}
	}
}
