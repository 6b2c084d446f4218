// Package transcript lets a test read what a decoder emits, and holds the
// decoder to the order of events that package translate promises.
package transcript

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"toolgate/translate"
	"toolgate/translate/span"
)

// A Transcript is a copy of the events of one answer.
type Transcript struct {
	// Lines has one line for each event but the head and usage. Neighbouring deltas of an item are one.
	Lines []string
	Head  *translate.Head
	// Items are those of the first choice, as a later round would send them back.
	Items     []translate.Item
	Citations []Citation
	Uses      []translate.ToolUse
	Usage     translate.Usage
	Finish    translate.Finish // the last
	Err       *translate.Error

	t        testing.TB
	started  map[int]int // items, by choice
	open     map[[2]int]bool
	finished map[int]bool
	delta    string // the start of the last line, if that is a delta
}

// A Citation is one of the item at Index.
type Citation struct {
	Index int
	translate.Citation
}

// A Maker makes the decoder under test.
type Maker func(emit func(translate.Event)) translate.Decoder

// Whole decodes an unstreamed body.
func Whole(t testing.TB, newDecoder Maker, body string) *Transcript {
	t.Helper()
	tr := start(t)
	return tr.end(lend(body, newDecoder(tr.add).Whole))
}

// Stream decodes the data of a stream's events.
func Stream(t testing.TB, newDecoder Maker, chunks ...string) *Transcript {
	t.Helper()
	tr := start(t)
	decoder := newDecoder(tr.add)
	for _, chunk := range chunks {
		if err := lend(chunk, decoder.Chunk); err != nil {
			return tr.end(err)
		}
	}
	return tr.end(decoder.End())
}

// Data returns the data of each event in a recorded stream.
func Data(stream string) (chunks []string) {
	for line := range strings.Lines(stream) {
		if data, ok := strings.CutPrefix(line, "data:"); ok {
			chunks = append(chunks, strings.TrimSpace(data))
		}
	}
	return chunks
}

// lend wipes data after the call, which exposes whatever still points into it.
func lend(data string, read func([]byte) error) error {
	buffer := []byte(data)
	defer clear(buffer)
	return read(buffer)
}

func start(t testing.TB) *Transcript {
	return &Transcript{t: t, started: map[int]int{}, open: map[[2]int]bool{}, finished: map[int]bool{}}
}

func (tr *Transcript) end(err error) *Transcript {
	tr.t.Helper()
	switch {
	case err != nil && (!errors.As(err, &tr.Err) || tr.Err == nil):
		tr.t.Fatalf("the error is a %T", err)
	case err != nil:
		tr.Lines = append(tr.Lines, fmt.Sprintf("error %d %s: %s", tr.Err.Status, tr.Err.Code, tr.Err.Message))
	case len(tr.open) > 0 || len(tr.finished) == 0:
		tr.t.Fatalf("the answer is over, with open items or no finish:\n%s", tr)
	}
	return tr
}

func (tr *Transcript) String() string { return strings.Join(tr.Lines, "\n") }

// Text returns the text of the items of a kind.
func (tr *Transcript) Text(kind translate.ItemKind) string {
	var text strings.Builder
	for _, item := range tr.Items {
		if item.Kind == kind {
			text.WriteString(item.Text.Unquote())
		}
	}
	return text.String()
}

func (tr *Transcript) add(e translate.Event) {
	tr.check(e)
	at := fmt.Sprintf("%d.%d", e.Choice, e.Index)
	switch e.Kind {
	case translate.EventHead:
		tr.Head = clone(tr.t, e.Head)
	case translate.EventUsage:
		tr.Usage = *clone(tr.t, e.Usage)
	case translate.EventItemStart:
		item := clone(tr.t, e.Item)
		kind := [...]string{"text", "refusal", "reasoning", "call", "image", "file", "audio", "opaque"}[item.Kind]
		if item.Custom {
			kind = "custom"
		}
		tr.line(at, kind, item.ID, item.Namespace, item.Name, string(item.Phase))
		if e.Choice == 0 {
			tr.Items = append(tr.Items, *item)
		}
	case translate.EventDelta:
		if tr.delta != at {
			tr.line(at, "+ ")
		}
		tr.delta = at
		tr.Lines[len(tr.Lines)-1] += string(e.Text) + string(e.Logprobs)
		if e.Choice == 0 {
			tr.Items[e.Index].Text += e.Text.Clone()
		}
	case translate.EventItemEnd:
		tr.endItem(at, e)
	case translate.EventCitation:
		c := clone(tr.t, e.Citation)
		tr.Citations = append(tr.Citations, Citation{e.Index, *c})
		tr.line(at, fmt.Sprintf("cites %d-%d", c.Start, c.End), c.URL, c.Title, c.CitedText)
	case translate.EventToolUse:
		tr.use(clone(tr.t, e.ToolUse))
	case translate.EventFinish:
		tr.Finish = *clone(tr.t, e.Finish)
		tr.line(fmt.Sprint(e.Choice), "finish", string(tr.Finish.Reason), tr.Finish.Native, string(tr.Finish.Resume))
	}
}

func (tr *Transcript) endItem(at string, e translate.Event) {
	if e.State == nil {
		tr.line(at, "end")
		return
	}
	state := clone(tr.t, e.State)
	tr.line(at, "end", state.ID, string(state.Signature), string(state.Native))
	if e.Choice == 0 {
		tr.Items[e.Index].State = state
	}
}

func (tr *Transcript) use(use *translate.ToolUse) {
	tr.Uses = append(tr.Uses, *use)
	words := []string{string(use.Kind), use.ID, strings.Join(use.Queries, "|"), use.Code, use.Output, use.Error, string(use.EntryPoint)}
	for _, source := range use.Sources {
		words = append(words, source.URL, source.Title)
	}
	if use.Reported {
		words = append(words, "(reported)")
	}
	tr.line(words...)
}

func (tr *Transcript) line(words ...string) {
	var line string
	for _, word := range words {
		if word != "" {
			line += " " + word
		}
	}
	tr.Lines, tr.delta = append(tr.Lines, line[1:]), ""
}

func (tr *Transcript) check(e translate.Event) {
	item, inOrder := [2]int{e.Choice, e.Index}, true
	switch e.Kind {
	case translate.EventItemStart:
		inOrder = e.Index == tr.started[e.Choice]
		tr.started[e.Choice]++
		tr.open[item] = true
	case translate.EventDelta:
		inOrder = tr.open[item] && json.Valid([]byte(e.Text.Raw())) && (e.Logprobs == "" || json.Valid([]byte(e.Logprobs)))
	case translate.EventItemEnd:
		inOrder = tr.open[item]
		delete(tr.open, item)
	case translate.EventCitation:
		inOrder = e.Index < tr.started[e.Choice] && e.Citation.Start >= 0 && e.Citation.Start <= e.Citation.End
	}
	if !inOrder || (e.Kind == translate.EventHead) != (tr.Head == nil) || tr.finished[e.Choice] && e.Kind != translate.EventUsage {
		tr.t.Fatalf("the event %+v is malformed or out of order, after:\n%s", e, tr)
	}
	if e.Kind == translate.EventFinish {
		tr.finished[e.Choice] = true
	}
}

// clone copies v by way of JSON, which also checks the spans in it.
func clone[T any](t testing.TB, v *T) *T {
	copied := new(T)
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	if err == nil {
		err = span.Decode(encoded.Bytes(), copied)
	}
	if err != nil {
		t.Fatalf("%+v: %v", v, err)
	}
	return copied
}
