package spelling_test

import (
	"testing"

	"toolgate/translate"
	"toolgate/translate/span"
	"toolgate/translate/spelling"
)

// The spellings themselves are tested through the policy, from whole requests.

func TestParametersAreAlwaysAnObjectSchema(t *testing.T) {
	for given, want := range map[string]span.Raw{
		`null`:                                  translate.NoParameters.JSON,
		`{ }`:                                   translate.NoParameters.JSON,
		`{"properties":{"why":{},"answer":{}}}`: `{"type":"object","properties":{"why":{},"answer":{}}}`,
		`{"required":[],"type":"object"}`:       `{"required":[],"type":"object"}`,
	} {
		tools := spelling.ReadTools("tools", span.Raw(`[{"name":"f","parameters":`+given+`}]`))
		if tools.Fault != nil || tools.Functions[0].Parameters.JSON != want {
			t.Errorf("%s: got %+v, %v", given, tools.Functions[0].Parameters, tools.Fault)
		}
	}
}

func TestAToolListIsReadOnceAndOutlivesItsRequest(t *testing.T) {
	read := func() *translate.Function {
		body := []byte(`{"tools": [{"name": "f", "description": "d", "parameters": {"type": "object"}}]}`)
		var r spelling.Reader
		r.Start(new(translate.Request), body, span.DefaultDepth)
		for key := range r.Members() {
			r.Key(key)
		}
		if err := r.Finish(); err != nil {
			t.Fatal(err)
		}
		clear(body)
		return r.Request.Tools.Functions[0]
	}
	first, second := read(), read()
	if first != second || first.Name != "f" || first.Description != "d" || first.Parameters.JSON != `{"type":"object"}` {
		t.Errorf("got %+v, then %+v", first, second)
	}
}
