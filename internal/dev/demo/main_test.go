package main

import (
	"strings"
	"testing"
)

func TestDemoShowsAllFourThings(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"simulated", `"keys":["temperature"]`, `"max_uses":2,"allowed_domains":["help.example.com"]`,
		`"reason":"domain_not_allowed"`, "order_status{", "shipped on Monday",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %s:\n%s", want, out.String())
		}
	}
}
