package translate_test

import (
	"testing"

	"toolgate/translate"
	"toolgate/translate/span"
)

func TestParamCheck(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"max_completion_tokens", `1e2`, `100`},
		{"max_tokens", `1e30`, `2147483647`},
		{"max_tokens", `0`, "must be from 1 to 2147483647"},
		{"max_tokens", `1.5`, "must be a whole number"},
		{"temperature", `0.70`, `0.70`},
		{"temperature", `"1"`, "must be a number, not a string"},
		{"presence_penalty", `-2.1`, "must be from -2 to 2"},
		{"seed", `-9223372036854775807`, `-9223372036854775807`},
		{"seed", `7.0`, `7`},
		{"seed", `0.5`, "must be a whole number"},
		{"top_logprobs", `-0`, `0`},
		{"stop", `"a"`, `["a"]`},
		{"stop", `["a",null]`, "must be a list of strings"},
		{"verbosity", `"L\u006fw"`, `"low"`},
		{"verbosity", `"loud"`, "must be one of low, medium, high"},
	} {
		param, known := translate.ParamNamed(c.name)
		if value, problem := param.Check(span.Raw(c.value)); !known || string(value)+problem != c.want {
			t.Errorf("%s %s: got %s%s, want %s", c.name, c.value, value, problem, c.want)
		}
	}
}
