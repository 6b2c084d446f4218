package run

import (
	"net/http"
	"slices"
	"strings"

	"toolgate/translate"
	"toolgate/translate/span"
)

// checkEmulated fails an answer that ignores what was asked for by instruction.
func (a *attempt) checkEmulated() *translate.Error {
	for i := range a.answer().Choices {
		c := &a.answer().Choices[i]
		if reason := c.Finish.Reason; reason != translate.FinishStop && reason != translate.FinishToolCalls {
			continue // the finish reason already says that the answer is not whole
		}
		if a.Emulated.Choice.Mode != "" && !a.usedChosenTool(c) {
			return notComplied("a tool call")
		}
		if a.Emulated.JSON && c.Calls == 0 {
			if value, ok := span.Parse(join(c.Content(nil, false)).Unquote()); !ok || value.Kind() != span.Object {
				return notComplied("a JSON object")
			}
		}
	}
	return nil
}

func notComplied(what string) *translate.Error {
	return translate.Errorf(http.StatusBadGateway, "emulation_failed", "The model was asked by instruction for %s, and did not give one.", what)
}

func (a *attempt) usedChosenTool(c *translate.Choice) bool {
	chosen := func(used translate.ToolRef) bool {
		only := a.Emulated.Choice.Only
		return only == nil || slices.ContainsFunc(only, func(ref translate.ToolRef) bool { return ref.Kind == used.Kind && ref.Name == used.Name })
	}
	for call := range c.Of(translate.FunctionCall) {
		if chosen(translate.ToolRef{Name: call.Name}) {
			return true
		}
	}
	return slices.ContainsFunc(a.answer().Tools, func(use translate.Use) bool { return chosen(translate.ToolRef{Kind: use.Kind}) })
}

func join(texts []span.Text) span.Text {
	if len(texts) == 1 {
		return texts[0]
	}
	var joined strings.Builder
	for _, text := range texts {
		joined.WriteString(string(text))
	}
	return span.Text(joined.String())
}

// A stretch is the text of one choice after some number of tool uses. Citations
// and continuations cut one JSON object into many parts, even inside a string.
type stretch struct{ choice, uses int }

func (a *attempt) unfencerOf(choice int) *unfencer {
	at := stretch{choice, len(a.answer().Tools)}
	if a.turn.fences[at] == nil {
		put(&a.turn.fences, at, new(unfencer))
	}
	return a.turn.fences[at]
}

// An unfencer takes the Markdown code fence from around a JSON object as its text
// streams by. Models add one however firmly they are told not to.
type unfencer struct {
	inside bool
	held   []byte // what may yet turn out to be part of a fence
}

func (u *unfencer) next(delta span.Text) span.Text {
	const opening, padding = "```json", "` \t\r\n"
	text := delta.Unquote()
	if !u.inside {
		text = strings.TrimLeft(string(u.held)+text, padding[1:])
		if u.held = u.held[:0]; strings.HasPrefix(opening, text) {
			u.held = append(u.held, text...)
			return ""
		}
		if rest, fenced := strings.CutPrefix(text, "```"); fenced {
			text = strings.TrimLeft(strings.TrimPrefix(rest, "json"), padding)
		}
		u.inside = text != ""
	}
	certain := strings.TrimRight(text, padding)
	if certain == "" {
		u.held = append(u.held, text...)
		return ""
	}
	out := string(u.held) + certain
	u.held = append(u.held[:0], text[len(certain):]...)
	return span.Quote(out)
}
