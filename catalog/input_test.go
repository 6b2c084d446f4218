package catalog_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tiktoken-go/tokenizer/codec"

	"toolgate/translate"
	"toolgate/translate/span"
)

func TestInputBoundIsAboveRealTokenizers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	between := func(first, last rune) func() string {
		return func() string { return string(first + random.Int32N(last-first+1)) }
	}
	among := func(pieces ...string) func() string {
		return func() string { return pieces[random.IntN(len(pieces))] }
	}
	scripts := map[string]func() string{
		"code":         among("if ", "x", "[i]", " := ", "0x9f", "{\n\t", "}", `"\\"`, "&&", "(", ");", "<-", "7"),
		"ASCII noise":  between(1, '~'),
		"CJK":          between(0x4e00, 0x9fff),
		"rare CJK":     between(0x20000, 0x2a6df),
		"emoji":        between(0x1f300, 0x1faff),
		"joined emoji": among("👩", "👧", "\u200d", "🏽", "\ufe0f", "🇯", "🇵"),
	}
	m := resolve(t, stock(), "gpt-4.1")
	for _, tokenizer := range []*codec.Codec{codec.NewCl100kBase(), codec.NewO200kBase()} {
		for _, name := range slices.Sorted(maps.Keys(scripts)) {
			for range 8 {
				var c translate.Call
				count := 3 // OpenAI primes the reply with three tokens, and frames a message with four
				for range 1 + random.IntN(4) {
					var text strings.Builder
					for range random.IntN(600) {
						text.WriteString(scripts[name]())
					}
					tokens, err := tokenizer.Count(text.String())
					if err != nil {
						t.Fatal(err)
					}
					count += tokens + 4
					c.Messages = append(c.Messages, translate.Message{Items: []translate.Item{{Text: span.Quote(text.String())}}})
				}
				if bound := m.Quote(&c).Input; bound < count {
					t.Errorf("%s by %s: bound %d, count %d", name, tokenizer.GetName(), bound, count)
				}
			}
		}
	}
}

func TestInputBoundCountsAllThatIsSent(t *testing.T) {
	const size = 50000
	long := strings.Repeat("x", size)
	schema := &translate.Schema{JSON: span.Raw(long)}
	function := func(f translate.Function) option {
		return func(c *translate.Call) { c.Functions = append(c.Functions, &f) }
	}
	m := resolve(t, stock(), "claude-haiku-4-5")
	for name, add := range map[string]option{
		"arguments":   item(translate.Item{Kind: translate.FunctionCall, Text: span.Text(long)}),
		"signature":   item(translate.Item{Kind: translate.Reasoning, State: &translate.State{Signature: span.Text(long)}}),
		"native":      item(translate.Item{Kind: translate.Opaque, State: &translate.State{Native: span.Raw(long)}}),
		"description": function(translate.Function{Description: span.Text(long)}),
		"parameters":  function(translate.Function{Parameters: schema}),
		"grammar":     function(translate.Function{Grammar: &translate.Grammar{Definition: span.Text(long)}}),
		"namespace":   function(translate.Function{Namespace: &translate.Namespace{Description: span.Text(long)}}),
		"format": func(c *translate.Call) {
			c.Output = translate.ResponseFormat{Kind: translate.OutputJSONSchema, Schema: schema}
		},
		"extra":  func(c *translate.Call) { c.Extra = []translate.Field{{Value: span.Raw(long)}} },
		"resume": func(c *translate.Call) { c.Resume = span.Text(long) },
	} {
		if bound := m.Quote(call(add)).Input; bound < 1000+size {
			t.Errorf("%s: the bound is %d", name, bound)
		}
	}
	if bound := m.Quote(call(item(translate.Item{Text: span.Text(strings.Repeat(long, 5))}))).Input; bound != m.ContextWindow {
		t.Errorf("the bound of a text past the window is %d", bound)
	}
}
