package run

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"toolgate/internal/tools"
	"toolgate/translate"
	"toolgate/translate/span"
)

// keepReferences keeps the numbered results under the answer, if the turn added any. Other
// answers get none: a "You are welcome" would hand them to every conversation that has one.
func (a *attempt) keepReferences(c *translate.Choice) {
	found := slices.ContainsFunc(a.answer().Tools, func(use translate.Use) bool { return use.Proxied && len(use.Sources) > 0 })
	if content := a.givenText(c); found && !content.Blank() {
		state := &turnState{References: a.loop.References(), Asked: a.history.questions()}
		a.States.put(a.ctx, a.x.Scope, a.answerKey(state.Asked, content), state, !a.x.Result.Grounded())
	}
}

// questions returns a digest of each of the user's messages.
func (h *history) questions() []uint64 {
	if h.asked != nil {
		return h.asked
	}
	for i := range h.original {
		if m := &h.original[i]; m.Role == translate.User {
			sum := sha256.Sum256([]byte(strings.TrimSpace(join(m.Texts(nil, "")).Unquote())))
			h.asked = append(h.asked, binary.BigEndian.Uint64(sum[:]))
		}
	}
	return h.asked
}

// answerKey is the key of the numbered results behind an answer, which has no call's id to go by.
// Many of an app's users may get one answer, so the key also has who asked, and the last of their
// questions: an app may trim the earlier ones.
func (a *attempt) answerKey(asked []uint64, content span.Text) string {
	req := a.x.Request // the plan has only the parameters that the model takes
	user := cmp.Or(req.Param(translate.SafetyIdentifier).Text(), req.Param(translate.EndUser).Text()).Unquote()
	answer := strings.TrimSpace(tools.WithoutInlineImages(content).Unquote())
	return fmt.Sprintf("answer-%x", sha256.Sum256(fmt.Appendf(nil, "%q %x %s", user, asked[max(0, len(asked)-1):], answer)))
}

// earlierReferences returns the numbered results of the last turn that had any.
func (a *attempt) earlierReferences() []tools.Reference {
	const turnsBack = 8
	var keys []string
	var askedBefore [][]uint64 // for each key
	asked := a.history.questions()
	for _, m := range slices.Backward(a.history.original) {
		if m.Role == translate.User {
			asked = asked[:len(asked)-1]
		}
		if m.Role != translate.Assistant {
			continue
		}
		key := messageKey(&m)
		if key == "" {
			key = a.answerKey(asked, join(m.Texts(nil, "")))
		}
		if keys, askedBefore = append(keys, key), append(askedBefore, asked); len(keys) == turnsBack {
			break
		}
	}
	states := a.States.get(a.ctx, a.x.Scope, keys)
	for i, key := range keys {
		if state := states[key]; state != nil && state.References != nil && state.follows(askedBefore[i]) {
			return state.References
		}
	}
	return nil
}
