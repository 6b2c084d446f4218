package responses

import (
	"cmp"

	"toolgate/translate"
	"toolgate/translate/span"
)

// A layout steps through a result in the order of a response's output. A stream
// steps through one that is still growing, and so gets the same items under the same ids.
type layout struct {
	result *translate.Result
	// unended has the parts that may still grow.
	unended map[*translate.Part]bool
	growing bool
	// streamed is set if the output was sent as it came, before a search was told of.
	streamed bool

	part, use, reported int // the next of each to look at
	entries             int
}

// A piece is a part or a search. The zero piece is none.
type piece struct {
	part *translate.Part
	use  *translate.Use
}

func isSearch(use *translate.Use) bool {
	return use.Kind == translate.WebSearch || use.Kind == translate.WebFetch
}

// peek returns the next piece that is shown, if it is known yet.
func (l *layout) peek() piece {
	parts, uses := l.result.Choice(0).Parts, l.result.Tools
	for ; ; l.part++ {
		for ; l.use < len(uses) && uses[l.use].After <= l.part; l.use++ {
			if use := &uses[l.use]; isSearch(use) && !use.Reported {
				return piece{use: use}
			}
		}
		if l.part == len(parts) {
			break
		}
		switch part := parts[l.part]; {
		case part.Hidden:
		case part.Kind == translate.Reasoning || part.Kind == translate.FunctionCall:
			return piece{part: part}
		case part.Kind != translate.Text && part.Kind != translate.Refusal:
		case part.Text != "" && l.streamed:
			return piece{part: part}
		case part.Text != "":
			// Apps take the last item for the message.
			return cmp.Or(l.peekReported(), piece{part: part})
		case l.unended[part]:
			return piece{}
		}
	}
	return l.peekReported()
}

// peekReported returns the next search that was told of afterwards, and so has no place of its own.
func (l *layout) peekReported() piece {
	for uses := l.result.Tools; !l.growing && l.reported < len(uses); l.reported++ {
		if use := &uses[l.reported]; isSearch(use) && use.Reported {
			return piece{use: use}
		}
	}
	return piece{}
}

// take steps over the piece that peek returned.
func (l *layout) take(p piece) {
	switch {
	case p.part != nil:
		l.part++
	case p.use.Reported:
		l.reported++
	default:
		l.use++
	}
}

// start takes p and returns the entry that it begins, with nothing in it yet.
func (l *layout) start(p piece) entry {
	l.take(p)
	e := entry{index: l.entries, status: statusInProgress}
	if p.part != nil {
		e.Item = p.part.Item
		e.Text, e.State = "", nil
	} else {
		e.search = &translate.ToolUse{Kind: p.use.Kind}
	}
	kind := e.shape().prefix
	if p.use != nil && p.use.Kind == translate.WebSearch && !p.use.Proxied && l.result.Grounded() {
		kind = groundedKind
	}
	e.id = outputID(kind, keyOf(l.result), e.index)
	l.entries++
	return e
}

// continues reports whether p is more of e's text. Anthropic starts a block at each
// citation, and apps expect an answer in one piece.
func (e *entry) continues(p piece) bool {
	return e.isMessage() && p.part != nil && p.part.Kind == e.Kind && p.part.Phase == e.Phase && !p.part.Parted
}

// finish gives e what is known only at its end. parts are those that it was made of, or use is.
func (l *layout) finish(e *entry, parts []*translate.Part, use *translate.Use) {
	e.status = statusCompleted
	if use != nil {
		if e.search = new(use.ToolUse); use.Error != "" {
			e.status = statusFailed
		}
		return
	}
	if next := l.peek(); next.part == nil && (next.use == nil || next.use.Reported) {
		e.status = finalStatus(l.result)
	}
	if state := parts[0].State; state != nil && e.Kind == translate.Reasoning && l.result.Format == translate.Responses {
		e.encrypted = state.Signature // any other provider's state would come back as OpenAI's
	}
	e.citations = citationsOf(parts)
}

// whole returns the next entry of a result that has ended.
func (l *layout) whole() (e entry, ok bool) {
	p := l.peek()
	if p == (piece{}) {
		return e, false
	}
	e = l.start(p)
	parts := make([]*translate.Part, 0, 4)
	for next := p; next.part != nil; l.take(next) {
		parts, e.texts = append(parts, next.part), append(e.texts, next.part.Text)
		e.addLogprobs(span.View(next.part.Logprobs))
		if next = l.peek(); !e.continues(next) {
			break
		}
	}
	l.finish(&e, parts, p.use)
	return e, true
}

// citationsOf returns the parts' citations, with offsets into their joined text.
func citationsOf(parts []*translate.Part) []translate.Citation {
	for _, part := range parts {
		if len(part.Citations) > 0 {
			joined := translate.Choice{Parts: make([]*translate.Part, len(parts))}
			for i, part := range parts {
				joined.Parts[i] = &translate.Part{Item: part.Item, Citations: part.Citations}
			}
			return joined.Annotations(true)
		}
	}
	return nil
}
