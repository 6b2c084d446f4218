package run

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"toolgate/internal/loop"
	"toolgate/internal/tools"
	"toolgate/translate"
	"toolgate/translate/span"
)

// runLoop makes a call that has tools which the proxy runs.
func (a *attempt) runLoop() *translate.Error {
	offered := make([]loop.Tool, len(a.Proxied))
	for i, tool := range a.Proxied {
		offered[i] = loop.Tool{Builtin: tool.Builtin, Name: tool.Name, Fee: a.Box.Fee(tool.Kind) + a.Model.ImageTools[tool.Kind]}
	}
	bounds := a.Config.ToolLoop(&a.Plan)
	a.loop = loop.New(a.Box, a.Box.NewSession(a.history.original, a.earlierReferences()), offered, bounds.Rounds)

	ctx, cancel := context.WithDeadline(a.ctx, a.deadline)
	defer cancel()
	model := &loopModel{attempt: a, functions: a.Call.Functions, headroom: bounds.Headroom}
	outcome, err := a.loop.Run(ctx, model)
	if a.record.Loop = outcome; err != nil {
		if ctx.Err() != nil && a.ctx.Err() == nil && err.Code == translate.CodeCancelled {
			return a.client.TimedOut()
		}
		return err
	}
	a.finishLoop(outcome, model.unanswered)
	return nil
}

// loopModel is an attempt as its tool loop sees it.
type loopModel struct {
	*attempt
	functions []*translate.Function // the caller's
	headroom  int
	// unanswered is set while the last response has calls of the proxy's tools with no results.
	unanswered bool
}

func (m *loopModel) Respond(offered []*translate.Function) ([]*translate.Part, *translate.Error) {
	if len(m.turn.rounds) > 0 {
		m.lowerUses() // a provider's tool that is used up is left out
		m.replayTurn()
		m.Call.Choice = translate.ToolChoice{} // forced again, the model could never answer
	}
	m.Call.Functions = slices.Concat(m.functions, offered)
	if len(m.Call.Functions) == 0 {
		m.Call.Params[translate.ParallelToolCalls] = ""
	}
	if err := m.respond(); err != nil {
		return nil, err
	}
	c := m.answer().Choice(0)
	var calls []*translate.Part
	for _, part := range c.Parts[m.turn.open:] {
		if part.Hidden && m.loop.Owns(part.Name) {
			calls = append(calls, part)
		}
	}
	m.unanswered = calls != nil
	if reason := c.Finish.Reason; reason != translate.FinishToolCalls && reason != translate.FinishStop {
		return nil, nil // the arguments may have been cut off
	}
	m.flush()
	return calls, nil
}

func (m *loopModel) Answer(results []loop.Result) bool {
	answer := m.answer()
	c := answer.Choice(0)
	m.turn.rounds = append(m.turn.rounds, m.openResponse(c))
	m.turn.open, m.unanswered = len(c.Parts), false
	for i := range results {
		result := &results[i]
		m.turn.rounds = append(m.turn.rounds, result.Message())
		m.bill.cost += result.Fee
		m.record.Tools = append(m.record.Tools, ToolRun{Kind: result.Use.Kind, Took: result.Took, Error: result.Use.Error})
		if result.Truncated {
			m.Notes.Warn(translate.Warning{Code: translate.WarnTruncated, Message: "A tool's result was cut to fit its limit or the model's window."})
		}
		if result.Inline != "" {
			m.inline = append(m.inline, result.Inline)
		}
		result.Use.ID = result.Call.ID
		answer.AddUse(&result.Use).Proxied = true
		m.pass(&translate.Event{Kind: translate.EventToolUse, ToolUse: &result.Use}, nil)
	}
	if c.Calls > 0 {
		return false
	}
	answer.Divide()
	return true
}

func (m *loopModel) Room() int {
	rounds := m.answer().Rounds
	last := rounds[len(rounds)-1]
	used := last.Input + last.Output
	if used == 0 { // a server that reports no usage
		used = m.Model.Quote(&m.Call).Input
	}
	// The answer needs room too, but a limit as large as the window must not leave the tools none.
	reserved := min(m.quote.Output, m.Model.ContextWindow/4)
	return max(0, min(m.headroom, m.Model.ContextWindow-used-reserved))
}

// finishLoop cites the numbered results in the answer, and adds the images.
func (a *attempt) finishLoop(outcome loop.Outcome, unanswered bool) {
	answer := a.answer()
	c := answer.Choice(0)
	if outcome.Guarded() {
		a.Notes.Warn(translate.Warning{Code: translate.WarnLoopEnded,
			Message: "The tool loop was ended by " + string(outcome) + ", and the model had a last round without the tools."})
	}
	if unanswered {
		for _, part := range c.Parts[a.turn.open:] {
			if part.Hidden {
				part.Name = "" // no longer the loop's, so it is not kept as awaiting a result
			}
		}
		if c.Calls == 0 && c.Finish.Reason != translate.FinishLength && c.Finish.Reason != translate.FinishFiltered {
			c.Finish.Reason = translate.FinishIncomplete
		}
	}
	for part := range c.Of(translate.Text) {
		for _, citation := range a.loop.Citations(part.Text.Unquote()) {
			part.Cite(citation)
		}
	}
	if a.inline != nil {
		a.addText(strings.Join(a.inline, "\n\n"))
	}
	if references := a.loop.References(); len(references) > 0 && c.Calls == 0 {
		key := answerKey(join(c.Content(nil, a.Call.Stream)))
		a.States.put(a.ctx, a.x.Scope, key, &turnState{References: references}, !a.x.Result.Grounded())
	}
}

// addText ends the answer with a paragraph of toolgate's own.
func (a *attempt) addText(text string) {
	c := a.answer().Choice(0)
	if len(c.Content(nil, false)) > 0 {
		text = "\n\n" + text
	}
	at := translate.Event{Kind: translate.EventItemStart, Index: len(c.Round()), Item: new(translate.Item)}
	part := a.answer().Start(0, at.Item, false)
	a.pass(&at, part)
	a.append(&at, part, span.Quote(text))
	a.pass(&translate.Event{Kind: translate.EventItemEnd, Index: at.Index}, part)
}

// answerKey is the key of the numbered results behind an answer, which has no call's id to go by.
func answerKey(content span.Text) string {
	sum := sha256.Sum256([]byte(strings.TrimSpace(content.Unquote())))
	return "answer-" + hex.EncodeToString(sum[:])
}

// earlierReferences returns the numbered results of the last turn that had any.
func (a *attempt) earlierReferences() []tools.Reference {
	const turnsBack = 8
	var keys []string
	for _, m := range slices.Backward(a.history.original) {
		if m.Role != translate.Assistant {
			continue
		}
		key := messageKey(&m)
		if key == "" {
			key = answerKey(join(m.Texts(nil, "")))
		}
		if keys = append(keys, key); len(keys) == turnsBack {
			break
		}
	}
	states := a.States.get(a.ctx, a.x.Scope, keys)
	for _, key := range keys {
		if state := states[key]; state != nil && state.References != nil {
			return state.References
		}
	}
	return nil
}
