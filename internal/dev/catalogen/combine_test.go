package main

import (
	"encoding/json"
	"errors"
	"testing"
)

func TestCombine(t *testing.T) {
	for _, test := range []struct{ name, pi, genai, want string }{
		{
			"a window that is the tier's threshold",
			`{"contextWindow":272000,"cost":{"input":1,"output":5,"cacheWrite":0,"tiers":[{"inputTokensAbove":272000,"input":2,"output":7.5}]}}`,
			`{"window":1050000,"prices":{"input_mtok":1,"output_mtok":5},"tiers":{"priority":{"input_mtok":2,"output_mtok":10}}}`,
			`{"context_window":1050000,"prices":{"input":1,"output":5,"long_context":{"input":2,"output":7.5,"above":272000},` +
				`"service_tiers":{"priority":{"input":2,"output":10,"long_context":{"input":4,"output":15,"above":272000}}}}}`,
		},
		{
			"prices that only genai has",
			`{"contextWindow":200000,"maxTokens":64000,"cost":{"input":1,"output":5}}`,
			`{"prices":{"input_mtok":1,"output_mtok":5,"cache_write_1h_mtok":2}}`,
			`{"context_window":200000,"max_output_tokens":64000,"prices":{"input":1,"output":5,"cache_write_1h":2}}`,
		},
		{
			"stale prices in genai",
			`{"cost":{"input":2,"output":10}}`,
			`{"window":1000000,"prices":{"input_mtok":1,"output_mtok":5,"cache_write_1h_mtok":2}}`,
			`{"prices":{"input":2,"output":10}}`,
		},
		{
			"gemini-2.5-pro",
			`{"cost":{"input":1.5,"output":7.5}}`,
			`{"prices":{"input_mtok":{"base":1.25,"tiers":[{"start":200000,"price":2.5}]},"output_mtok":{"base":10,"tiers":[{"start":200000,"price":15}]}}}`,
			`{"prices":{"input":1.25,"output":10,"long_context":{"input":2.5,"output":15,"above":200000}}}`,
		},
	} {
		var pi piModel
		var genai genaiModel
		if err := errors.Join(json.Unmarshal([]byte(test.pi), &pi), json.Unmarshal([]byte(test.genai), &genai)); err != nil {
			t.Fatal(err)
		}
		entry, err := combine(test.name, pi.entry(), genai.entry())
		if got, _ := json.Marshal(entry); err != nil || string(got) != test.want {
			t.Errorf("%s: %v\n got %s\nwant %s", test.name, err, got, test.want)
		}
	}
}
