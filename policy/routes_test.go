package policy_test

import (
	"testing"

	"toolgate/policy"
)

func TestRoutes(t *testing.T) {
	routes := policy.NewRoutes([]*policy.Operation{
		{Name: "first", Match: []string{"gpt-*", "ab*ba", "*/x*y*z", "second", "shared"}},
		{Name: "second", Match: []string{"gpt-4o", "gpt-4*", "o?", "shared", "*-mini"}},
	})
	for model, want := range map[string]string{
		"second":  "second", // a name before a match
		"gpt-4o":  "second", // an exact entry before a pattern
		"gpt-4.1": "first",  // patterns in the file's order
		"shared":  "first", "gpt-": "first", "abba": "first", "a/b/xyz": "first", "openai/o4-mini": "second", "o?": "second",
		"aba": "", "a/xzy": "", "GPT-4o": "", "o3": "", "": "",
	} {
		got := ""
		if op := routes.ForModel(model); op != nil {
			got = op.Name
		}
		if got != want {
			t.Errorf("%q lands in %q, want %q", model, got, want)
		}
	}
	if routes.Named("first") == nil || routes.Named("gpt-4o") != nil {
		t.Error("Named must find names, and only names")
	}
}
