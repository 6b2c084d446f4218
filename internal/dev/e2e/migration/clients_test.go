package migration_test

import (
	"fmt"
	"testing"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

// Apps read citations from output[-1], and Gemini tells of its search only after the text.
func TestAnAnswerEndsWithItsMessage(t *testing.T) {
	g := harness.Start(t, "")
	for _, format := range []fake.Format{fake.Anthropic, fake.Gemini, fake.Responses} {
		reply := succeed(t, g.Post("/v1/responses", fmt.Sprintf(`{"model":%q,"input":"Weather?","tools":[{"type":"web_search"}]}`, harness.Models[format])))
		if reply.Get("output|@reverse|0.content.0.annotations.0.url").Str == "" || !reply.Get(`output.#(type=="web_search_call")`).Exists() {
			t.Errorf("%s: the output is %s", format, reply.Get("output.#.type"))
		}
	}
}
