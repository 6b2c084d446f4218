package translate_test

import (
	"strings"
	"testing"

	"toolgate/translate"
)

// linkedIDs links rounds of calls, each followed by its results, and returns the ids that the calls end up with.
func linkedIDs(t *testing.T, rounds ...[]string) (ids []string) {
	t.Helper()
	var req translate.Request
	for _, round := range rounds {
		calls := translate.Message{Role: translate.Assistant}
		var results []translate.Message
		for _, id := range round {
			req.AddItem(&calls, translate.Item{Kind: translate.FunctionCall, ID: id})
			results = append(results, translate.Message{Role: translate.Tool, CallID: id})
		}
		req.Messages = append(append(req.Messages, calls), results...)
	}
	if err := req.Link("messages"); err != nil {
		t.Fatal(err)
	}
	seen := make(map[string]bool)
	for i, m := range req.Messages {
		for j, call := range m.Items {
			if result := req.Messages[i+1+j]; seen[call.ID] || !translate.ValidCallID(call.ID) || result.CallID != call.ID {
				t.Errorf("%q: the call %q is answered as %q", rounds, call.ID, result.CallID)
			}
			ids, seen[call.ID] = append(ids, call.ID), true
		}
	}
	return ids
}

func TestLinkGivesPortableIDs(t *testing.T) {
	long := strings.Repeat("a", 45)
	first, second := []string{"call_0", long + "1", long + "2", "fn.a:0", "fn.a/0"}, []string{"call_0", "call_0", "fn.a:0"}
	before, after := linkedIDs(t, first), linkedIDs(t, first, second)
	if before[0] != "call_0" {
		t.Errorf("a valid id became %s", before[0])
	}
	if strings.Join(before, " ") != strings.Join(after[:len(first)], " ") {
		t.Errorf("a further round changed %v to %v", before, after)
	}
	if trimmed := linkedIDs(t, first[1:]); trimmed[0] != before[1] {
		t.Errorf("trimming the history changed %s to %s", before[1], trimmed[0])
	}
	linkedIDs(t, []string{before[1], first[1]}) // the replacement is taken
}
