package gemini

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"toolgate/internal/dev/transcript"
	"toolgate/translate"
)

func newDecoder(emit func(translate.Event)) translate.Decoder {
	return NewDecoder(&translate.Call{}, gemini3, emit)
}

// chunk returns a response whose one candidate has the parts and, after them, the fields.
func chunk(parts string, fields ...string) string {
	return `{"responseId":"r","candidates":[{` + strings.Join(append([]string{`"content":{"parts":[` + parts + `]}`}, fields...), ",") + `}]}`
}

const (
	stop         = `"finishReason":"STOP"`
	searchCall   = `{"toolCall":{"id":"s","toolType":"GOOGLE_SEARCH_WEB","args":{"queries":["a"]}},"thoughtSignature":"AA"}`
	searchResult = `{"toolResponse":{"id":"s","toolType":"GOOGLE_SEARCH_WEB","response":{"search_suggestions":"<p>"}},"thoughtSignature":"BB"}`
	links        = `"groundingChunks":[{"web":{"uri":"u","title":"T"}}]`
	truncated    = "error 502 provider_answer_truncated: Gemini stopped sending before the answer was complete."
	garbled      = "error 502 provider_answer_invalid: Gemini sent an answer that could not be read."
)

func supports(segment string) string {
	return `"groundingSupports":[{"groundingChunkIndices":[0,7],"segment":{` + segment + `}}]`
}

// Each answer is given whole, streamed or both, and want has its events, with "; " between them.
var answers = []struct {
	name   string
	whole  string
	stream []string
	want   string
	usage  translate.Usage
}{
	{name: "thoughts, then text that is signed at its end",
		whole:  chunk(`{"text":"hm","thought":true},{"text":"a\nb","thoughtSignature":"AA"}`, stop),
		stream: []string{chunk(`{"text":"hm","thought":true}`), chunk(`{"text":"a\n"}`), chunk(`{"text":"b"}`), chunk(`{"text":"","thoughtSignature":"AA"}`, stop)},
		want:   `0.0 reasoning; 0.0 + hm; 0.0 end; 0.1 text; 0.1 + a\nb; 0.1 end AA; 0 finish stop STOP`},
	{name: "signed parts stay apart", whole: chunk(`{"text":"a","thoughtSignature":"AA"},{"text":"b","thoughtSignature":"BB"},{"text":"","thoughtSignature":"CC"}`, stop),
		want: `0.0 text; 0.0 + a; 0.0 end AA; 0.1 text; 0.1 + b; 0.1 end BB; 0.2 opaque; 0.2 end {"text":"","thoughtSignature":"CC"}; 0 finish stop STOP`},
	{name: "parallel calls, and STOP after them",
		whole:  chunk(`{"functionCall":{"id":"a","name":"f","args":{ "x": "é \"" }},"thoughtSignature":"AA"},{"functionCall":{"name":"g"}}`, stop),
		stream: []string{chunk(`{"functionCall":{"id":"a","name":"f","args":{"x":"é \""}},"thoughtSignature":"AA"}`), chunk(`{"functionCall":{"name":"g"}}`), chunk(`{"text":""}`, stop)},
		want:   `0.0 call a f; 0.0 + {\"x\":\"é \\\"\"}; 0.0 end AA; 0.1 call g; 0.1 end; 0 finish stop STOP`},
	{name: "a failed call is an error that is still charged",
		whole: `{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL","finishMessage":"m"}],"usageMetadata":{"promptTokenCount":5,"thoughtsTokenCount":2}}`,
		want:  "error 502 provider_error: Gemini error (MALFORMED_FUNCTION_CALL): m", usage: translate.Usage{Input: 5, Output: 2, Reasoning: 2}},
	{name: "usage is a running total",
		stream: []string{`{"usageMetadata":{"promptTokenCount":1}}`, `{"usageMetadata":{"promptTokenCount":10,"cachedContentTokenCount":4,"toolUsePromptTokenCount":5,"candidatesTokenCount":20,` +
			`"thoughtsTokenCount":100,"serviceTier":"standard","promptTokensDetails":[{"modality":"AUDIO","tokenCount":3}]}}`, chunk("", `"finishReason":"MAX_TOKENS"`)},
		want:  "0 finish length MAX_TOKENS",
		usage: translate.Usage{Input: 15, CacheRead: 4, ToolInput: 5, AudioInput: 3, Output: 120, Reasoning: 100, ServiceTier: "default"}},
	{name: "late grounding counts characters, and each query once",
		whole: chunk(`{"text":"Київ ok"}`, stop, `"groundingMetadata":{"webSearchQueries":["a","","a","b"],"searchEntryPoint":{"renderedContent":"<p>"},`+links+","+supports(`"endIndex":8`)+"}"),
		stream: []string{chunk(`{"text":"Ки"}`), chunk(`{"text":"їв ok"}`, stop, `"groundingMetadata":{"webSearchQueries":["a"],`+links+"}"),
			chunk("", `"groundingMetadata":{"webSearchQueries":["a","","b"],"searchEntryPoint":{"renderedContent":"<p>"},`+supports(`"endIndex":8`)+"}")},
		want: "0.0 text; 0.0 + Київ ok; 0.0 end; web_search a|b <p> u T (reported); 0.0 cites 0-4 u T; 0 finish stop STOP", usage: translate.Usage{Searches: 2}},
	{name: "a segment's text corrects its offsets",
		whole: chunk(`{"text":"é\n"},{"text":"hm","thought":true},{"text":"ok é ok"}`, stop, `"groundingMetadata":{`+links+","+supports(`"startIndex":11,"endIndex":13,"text":"ok"`)+"}"),
		want:  `0.0 text; 0.0 + é\n; 0.0 end; 0.1 reasoning; 0.1 + hm; 0.1 end; 0.2 text; 0.2 + ok é ok; 0.2 end; web_search u T (reported); 0.2 cites 5-7 u T ok; 0 finish stop STOP`},
	{name: "offsets within a part", whole: chunk(`{"text":"ok "},{"text":"ok"}`, stop, `"groundingMetadata":{`+links+","+supports(`"partIndex":1,"endIndex":2,"text":"ok"`)+"}"),
		want: `0.0 text; 0.0 + ok ok; 0.0 end; web_search u T (reported); 0.0 cites 3-5 u T ok; 0 finish stop STOP`},
	{name: "a search that is shown and reported is one search",
		stream: []string{chunk(searchCall), chunk(searchResult), chunk("", stop, `"groundingMetadata":{"webSearchQueries":["","a"],`+links+"}")},
		want:   "0.0 opaque; 0.0 end " + searchCall + "; web_search s a; 0.1 opaque; 0.1 end " + searchResult + "; web_search s <p> u T (reported); 0 finish stop STOP",
		usage:  translate.Usage{Searches: 1}},
	{name: "pages", stream: []string{
		chunk("", `"urlContextMetadata":{"urlMetadata":[{"retrievedUrl":"u","urlRetrievalStatus":"URL_RETRIEVAL_STATUS_SUCCESS"},{"retrievedUrl":"v","urlRetrievalStatus":"URL_RETRIEVAL_STATUS_PAYWALL"}]}`),
		chunk("", stop, `"urlContextMetadata":{"urlMetadata":[{"retrievedUrl":"u"}]},"groundingMetadata":{`+links+"}")},
		want: "web_fetch u T (reported); web_fetch paywall (reported); 0 finish stop STOP", usage: translate.Usage{Fetches: 1}},
	{name: "code, with a plot that cannot be carried",
		stream: []string{chunk(`{"executableCode":{"code":"x"}}`, stop), chunk(`{"codeExecutionResult":{"outcome":"OUTCOME_FAILED","output":"y"}},{"inlineData":{"data":"AA=="}}`, stop)},
		want: `0.0 opaque; 0.0 end {"executableCode":{"code":"x"}}; code_execution r-0-1 x; 0.1 opaque; 0.1 end {"codeExecutionResult":{"outcome":"OUTCOME_FAILED","output":"y"}}; ` +
			"code_execution r-0-1 y failed; code_execution r-0-1 output_not_supported (reported); 0 finish stop STOP"},
	{name: "an image and an unknown part", whole: chunk(`{"inlineData":{"data":"AA=="}},{"hologram":[1]}`, `"finishReason":"NEW"`),
		want: "image_generation output_not_supported (reported); 0 finish incomplete NEW"},
	{name: "a recited page", whole: chunk(`{"text":"é ok"}`, `"finishReason":"RECITATION","citationMetadata":{"citations":[{"uri":"u","startIndex":1,"endIndex":99},{"endIndex":2}]}`),
		want: "0.0 text; 0.0 + é ok; 0.0 end; 0.0 cites 0-4 u; 0 finish content_filter RECITATION"},
	{name: "logprobs", whole: chunk(`{"text":"é"}`, stop, `"logprobsResult":{"chosenCandidates":[{"token":"é"}],"topCandidates":[{"candidates":[{"token":"a","logProbability":-1.5}]}]}`),
		want: `0.0 text; 0.0 + é[{"token":"é","logprob":0,"bytes":[195,169],"top_logprobs":[{"token":"a","logprob":-1.5,"bytes":[97]}]}]; 0.0 end; 0 finish stop STOP`},
	{name: "two candidates", stream: []string{chunk(`{"text":"b"}`, `"index":1`, `"finishReason":"SAFETY"`), chunk(`{"text":"a"}`, stop)},
		want: "1.0 text; 1.0 + b; 0.0 text; 0.0 + a; 0.0 end; 0 finish stop STOP; 1.0 end; 1 finish content_filter SAFETY"},
	{name: "a blocked prompt", whole: `{"promptFeedback":{"blockReason":"OTHER"}}`, stream: []string{`{"promptFeedback":{"blockReason":"OTHER"}}`}, want: "0 finish content_filter OTHER"},
	{name: "a continuation", stream: []string{chunk("", `"continuationToken":"AA"`), chunk("", `"finishReason":"CONTINUATION","continuationToken":"BB"`)}, want: "0 finish paused CONTINUATION BB"},
	{name: "a continuation without a token", whole: chunk("", `"finishReason":"CONTINUATION"`), want: "0 finish incomplete CONTINUATION"},
	{name: "a whole answer with no reason", whole: chunk(`{"text":"a"}`), want: "0.0 text; 0.0 + a; 0.0 end; 0 finish stop STOP"},
	{name: "a whole answer with nothing", whole: chunk(""), want: truncated},
	{name: "a cut stream", stream: []string{chunk(`{"text":"a"}`)}, want: "0.0 text; 0.0 + a; " + truncated},
	{name: "a stream cut after an early STOP", stream: []string{chunk("", stop), chunk(`{"text":"a"}`)}, want: "0.0 text; 0.0 + a; " + truncated},
	{name: "an error in the stream", stream: []string{chunk(`{"text":"a"}`), `{"error":{"code":503,"message":"m","status":"UNAVAILABLE"}}`},
		want: "0.0 text; 0.0 + a; error 503 provider_error: Gemini error (UNAVAILABLE): m"},
	{name: "no answer", whole: "{}", stream: []string{"<html>"}, want: garbled},
	{name: "an index out of range", whole: chunk("", `"index":-1`), stream: []string{chunk("", `"index":9999999`)}, want: garbled},
}

func TestDecode(t *testing.T) {
	for _, test := range answers {
		t.Run(test.name, func(t *testing.T) {
			var got []*transcript.Transcript
			if test.whole != "" {
				got = append(got, transcript.Whole(t, newDecoder, test.whole))
			}
			if test.stream != nil {
				got = append(got, transcript.Stream(t, newDecoder, test.stream...))
			}
			for _, tr := range got {
				if diff := cmp.Diff(strings.Split(test.want, "; "), tr.Lines) + cmp.Diff(test.usage, tr.Usage); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

func TestStateReturnsOnThePartItCameWith(t *testing.T) {
	const parts = `{"text":"hm","thought":true,"thoughtSignature":"CC"},` + searchCall + "," + searchResult +
		`,{"text":"so","thoughtSignature":"DD"},{"functionCall":{"id":"a","name":"f","args":{"x":1}},"thoughtSignature":"EE"},{"functionCall":{"id":"b","name":"f","args":{}}}`
	answer := transcript.Whole(t, newDecoder, chunk(parts, stop))
	body, warnings := encode(t, &translate.Call{Messages: messages{hi, says(translate.Assistant, answer.Items...)}}, gemini3)
	if !strings.Contains(body, `{"role":"model","parts":[`+parts+"]}") || warnings != "" {
		t.Errorf("got %s %s", body, warnings)
	}
}

func FuzzDecoder(f *testing.F) {
	for _, answer := range answers {
		f.Add(answer.whole)
		f.Add(strings.Join(answer.stream, "\n"))
	}
	f.Fuzz(func(t *testing.T, body string) {
		transcript.Whole(t, newDecoder, body)
		transcript.Stream(t, newDecoder, strings.Split(body, "\n")...)
	})
}

const textDelta = `{"candidates":[{"content":{"parts":[{"text":"Hello there"}],"role":"model"},"index":0}],"usageMetadata":{"promptTokenCount":9,` +
	`"candidatesTokenCount":2,"totalTokenCount":11,"promptTokensDetails":[{"modality":"TEXT","tokenCount":9}]},"modelVersion":"gemini-3.5-flash","responseId":"JSYaap7QC7Kc"}`

func TestDecoderAllocations(t *testing.T) {
	transcript.WholeAllocates(t, 12, newDecoder, strings.Replace(textDelta, `"index":0`, stop, 1))
	transcript.DeltaAllocates(t, 0, newDecoder, textDelta)
}

func BenchmarkTextDelta(b *testing.B) {
	data := []byte(textDelta)
	decoder := newDecoder(func(translate.Event) {})
	b.ReportAllocs()
	for b.Loop() {
		if err := decoder.Chunk(data); err != nil {
			b.Fatal(err)
		}
	}
}
