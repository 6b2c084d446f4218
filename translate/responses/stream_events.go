package responses

import (
	"toolgate/translate"
	"toolgate/translate/span"
)

// startEvent writes an event of the type response.SUBJECT.STEP, up to its second field.
func startEvent(w *span.Writer, subject, step span.Text) *span.Writer {
	dot := span.Text(".")
	if subject == "" {
		dot = ""
	}
	return w.Literal("event: response.").Literal(string(subject)).Literal(string(dot)).Literal(string(step)).
		Literal("\ndata: {").Text("type", "response.", subject, dot, step)
}

func (s *stream) number(w *span.Writer) *span.Writer {
	s.sequence++
	return w.Int("sequence_number", s.sequence-1)
}

// address writes the fields that say which entry, and which part of it, an event is about.
func (s *stream) address(w *span.Writer) *span.Writer {
	e := s.current()
	if w.Text("item_id", e.id).Int("output_index", e.index); e.shape().partIndex != "" {
		w.Int(e.shape().partIndex, 0)
	}
	return w
}

// entryEvent starts an event about the last entry.
func (s *stream) entryEvent(w *span.Writer, subject, step span.Text) *span.Writer {
	return s.address(s.number(startEvent(w, subject, step)))
}

func (s *stream) itemEvent(w *span.Writer, step span.Text) {
	e := s.current()
	e.write(s.number(startEvent(w, "output_item", step)).Int("output_index", e.index), "item")
	w.Literal(endOfEvent)
}

// partEvent writes the event about the last entry's part, if it is of a kind that has one.
func (s *stream) partEvent(w *span.Writer, step span.Text) {
	if e := s.current(); e.shape().partEvents != "" {
		e.writePart(s.entryEvent(w, e.shape().partEvents, step), "part")
		w.Literal(endOfEvent)
	}
}

// responseEvent starts an event, up to the value of its response.
func (s *stream) responseEvent(w *span.Writer, step span.Text) *span.Writer {
	return s.number(startEvent(w, "", step)).Literal(`,"response":`)
}

// snapshot starts an event with the response as the caller knows it, and leaves that open.
func (s *stream) snapshot(w *span.Writer, step, status span.Text) *span.Writer {
	s.exchange.writeHead(s.responseEvent(w, step), s.result, s.model, status).Bool("store", s.stores).
		Null("incomplete_details").Null("usage").List("output")
	for i := range s.sent {
		s.sent[i].write(w, "")
	}
	return w.End()
}

func (s *stream) progress(w *span.Writer, step span.Text, warnings []translate.Warning) {
	if s.snapshot(w, step, statusInProgress).Null("error"); len(warnings) > 0 {
		translate.WriteWarnings(w, warnings)
	}
	w.End().Literal(endOfEvent)
}
