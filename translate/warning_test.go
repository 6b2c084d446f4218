package translate_test

import (
	"fmt"
	"strings"
	"testing"

	"toolgate/translate"
	"toolgate/translate/span"
)

func TestNotesGiveOneWarningForEachCode(t *testing.T) {
	var notes translate.Notes
	notes.Ignore("tools")
	notes.Warn(translate.Warning{Code: translate.WarnStateMissing, Message: "First."})
	notes.Warn(translate.Warning{Code: translate.WarnStateMissing, Message: "Second."})
	notes.Ignore(`a"b`)
	notes.Ignore("tools")
	got, _ := span.Encode(notes.Warnings())
	const want = `[{"code":"input_key_ignored","keys":["tools","a\"b"],"message":"These keys of the request were not used: tools, a\"b"},` +
		`{"code":"reasoning_state_missing","message":"First."}]`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestAWarningIsBounded(t *testing.T) {
	var notes translate.Notes
	for i := range 1000 {
		notes.Ignore(fmt.Sprint(i, strings.Repeat("k", 1000)))
	}
	if keys := notes.Keys(translate.WarnIgnored); len(keys) != 65 || len(keys[0]) != 256 || keys[64] != "…" {
		t.Errorf("got %d keys, the first of %d bytes", len(keys), len(keys[0]))
	}
}
