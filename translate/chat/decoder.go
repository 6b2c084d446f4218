package chat

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"toolgate/catalog"
	"toolgate/translate"
	"toolgate/translate/openai"
	"toolgate/translate/span"
)

// NewDecoder returns a decoder for one chat completion, streamed or not.
func NewDecoder(_ *translate.Call, model *catalog.Model, emit func(translate.Event)) translate.Decoder {
	return &decoder{emit: emit, host: model.Host, searches: model.AlwaysSearches}
}

type decoder struct {
	emit     func(translate.Event)
	host     translate.Host
	searches bool // every answer is one billed search

	chunk       completion // reused
	choices     []*choiceDecoder
	began       bool
	ended       bool
	serviceTier string
	sources     []byte // the latest search_results
}

// A choiceDecoder turns the fields of one choice into items. Chat has no ends of
// items. A call ends the text before it, and the rest stay open until the answer is over.
type choiceDecoder struct {
	*decoder
	index    int
	items    []startedItem
	byKind   map[translate.ItemKind]int // the open items, but for calls
	calls    map[int]openCall           // by the provider's index
	lastCall openCall
	finish   string
}

type startedItem struct {
	kind  translate.ItemKind
	state *translate.State
	ended bool
}

// An openCall is a call that more pieces may follow.
type openCall struct {
	item     int
	id, name string
}

func (d *decoder) Whole(body []byte) error {
	if err := d.read(body, true); err != nil {
		return err
	}
	if len(d.choices) == 0 {
		return translate.Garbled(d.host)
	}
	for _, c := range d.choices {
		c.finish = cmp.Or(c.finish, "stop")
	}
	return d.End()
}

func (d *decoder) Chunk(data []byte) error {
	if bytes.HasPrefix(data, []byte("[DONE]")) {
		return d.End()
	}
	if d.ended {
		return nil
	}
	return d.read(data, false)
}

// End accepts a stream without [DONE], as some servers send, if every choice has finished.
func (d *decoder) End() error {
	if d.ended {
		return nil
	}
	unfinished := len(d.choices) == 0
	for _, c := range d.choices {
		unfinished = unfinished || c.finish == ""
	}
	if unfinished {
		return translate.Truncated(d.host)
	}
	d.ended = true
	d.reportSearch()
	for _, c := range d.choices {
		for i := range c.items {
			c.end(i)
		}
		d.emit(translate.Event{Kind: translate.EventFinish, Choice: c.index, Finish: &translate.Finish{Reason: finishReason(c.finish), Native: c.finish}})
	}
	return nil
}

func (d *decoder) read(data []byte, whole bool) error {
	chunk := &d.chunk
	clear(chunk.Choices)
	*chunk = completion{Choices: chunk.Choices[:0]}
	if span.Decode(data, chunk) != nil {
		return translate.Garbled(d.host)
	}
	if !chunk.Error.Empty() {
		return openai.DecodeError(d.host, http.StatusOK, data)
	}
	reported := cmp.Or(chunk.Usage, chunk.Groq.Usage)
	if !d.began && (len(chunk.Choices) > 0 || reported != nil) { // Azure opens with a chunk that has no choices and no id
		d.began = true
		d.emit(translate.Event{Kind: translate.EventHead, Head: &translate.Head{ID: chunk.ID, Model: chunk.Model, Fingerprint: chunk.Fingerprint}})
	}
	if chunk.ServiceTier != "" && chunk.ServiceTier != d.serviceTier {
		d.serviceTier = strings.Clone(chunk.ServiceTier)
	}
	if !chunk.SearchResults.Empty() {
		d.sources = append(d.sources[:0], chunk.SearchResults...)
	}
	if reported != nil {
		usage := reported.neutral()
		if usage.ServiceTier = d.serviceTier; d.searches {
			usage.Searches = 1
		}
		d.emit(translate.Event{Kind: translate.EventUsage, Usage: &usage})
	}
	for i := range chunk.Choices {
		if whole && i > 0 && chunk.Choices[i].Index == chunk.Choices[0].Index { // the server gives none
			chunk.Choices[i].Index = i
		}
		if err := d.choice(&chunk.Choices[i], whole); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) choice(wire *wireChoice, whole bool) error {
	if wire.Index < 0 || wire.Index >= translate.MaxChoices {
		return translate.Garbled(d.host)
	}
	for len(d.choices) <= wire.Index {
		d.choices = append(d.choices, &choiceDecoder{decoder: d, index: len(d.choices), byKind: make(map[translate.ItemKind]int)})
	}
	c, message := d.choices[wire.Index], &wire.Delta
	if whole && wire.Message != nil {
		message = wire.Message
	}

	if message.ReasoningContent != "" {
		c.reasoning(message.ReasoningContent, "reasoning_content")
	} else {
		c.reasoning(message.Reasoning.Text(), "reasoning")
	}
	if err := c.content(message.Content, wire.Logprobs.Content); err != nil {
		return err
	}
	c.delta(translate.Refusal, message.Refusal, wire.Logprobs.Refusal)
	c.audio(message)
	c.citations(message)
	if message.FunctionCall != nil && len(message.ToolCalls) == 0 {
		message.ToolCalls = []wireCall{{Function: *message.FunctionCall}}
	}
	for i := range message.ToolCalls {
		if !c.toolCall(&message.ToolCalls[i], whole) {
			return translate.Garbled(d.host)
		}
	}

	if wire.FinishReason == "error" {
		return translate.ProviderError(d.host, http.StatusBadGateway, "", "error", "The model failed to complete its answer.")
	}
	if wire.FinishReason != "" {
		c.finish = strings.Clone(wire.FinishReason)
	}
	return nil
}

func (c *choiceDecoder) start(item translate.Item) int {
	c.items = append(c.items, startedItem{kind: item.Kind, state: item.State})
	c.emit(translate.Event{Kind: translate.EventItemStart, Choice: c.index, Index: len(c.items) - 1, Item: &item})
	return len(c.items) - 1
}

func (c *choiceDecoder) end(index int) {
	if item := &c.items[index]; !item.ended {
		item.ended = true
		delete(c.byKind, item.kind)
		c.emit(translate.Event{Kind: translate.EventItemEnd, Choice: c.index, Index: index, State: item.state})
	}
}

// item returns the index of the choice's one open item of that kind, which it starts if need be.
func (c *choiceDecoder) item(item translate.Item) int {
	index, started := c.byKind[item.Kind]
	if !started {
		index = c.start(item)
		c.byKind[item.Kind] = index
	}
	return index
}

func (c *choiceDecoder) delta(kind translate.ItemKind, text span.Text, logprobs span.Raw) {
	if logprobs.Kind() != span.List || logprobs.Empty() {
		if logprobs = ""; text == "" {
			return
		}
	}
	c.emit(translate.Event{Kind: translate.EventDelta, Choice: c.index, Index: c.item(translate.Item{Kind: kind}), Text: text, Logprobs: logprobs})
}

// thinkingPart stands for a key where reasoning is a part of the content, as at Mistral.
const thinkingPart = "thinking"

// reasoning keeps the key that the server used, under which it wants the text back.
func (c *choiceDecoder) reasoning(text span.Text, key string) {
	if _, started := c.byKind[translate.Reasoning]; text != "" && !started {
		c.item(translate.Item{Kind: translate.Reasoning, State: &translate.State{ID: key}})
	}
	c.delta(translate.Reasoning, text, "")
}

func (c *choiceDecoder) content(content, logprobs span.Raw) error {
	if content.Kind() != span.List {
		c.delta(translate.Text, content.Text(), logprobs)
		return nil
	}
	var parts []wirePart
	if content.Decode(&parts) != nil {
		return translate.Garbled(c.host)
	}
	for _, part := range parts {
		for _, thought := range part.Thinking {
			c.reasoning(thought.Text, thinkingPart)
		}
		c.delta(translate.Text, part.Text, "")
	}
	return nil
}

// citations go to the first text, from whose start their offsets count.
func (c *choiceDecoder) citations(message *wireMessage) {
	if len(message.Annotations) == 0 {
		return
	}
	first := slices.IndexFunc(c.items, func(item startedItem) bool { return item.kind == translate.Text })
	for _, annotation := range message.Annotations {
		cite := annotation.Citation
		if cite.URL == "" {
			continue
		}
		if first < 0 {
			first = c.item(translate.Item{})
		}
		start := max(cite.Start, 0)
		c.emit(translate.Event{Kind: translate.EventCitation, Choice: c.index, Index: first,
			Citation: &translate.Citation{URL: cite.URL, Title: cite.Title, Start: start, End: max(cite.End, start)}})
	}
}

func (c *choiceDecoder) audio(message *wireMessage) {
	audio := message.Audio
	if audio == nil {
		return
	}
	index := c.item(translate.Item{Kind: translate.Audio, ID: audio.ID})
	c.emit(translate.Event{Kind: translate.EventDelta, Choice: c.index, Index: index, Text: audio.Transcript, Audio: audio.Data})
	if audio.ExpiresAt.Kind() == span.Number {
		c.items[index].state = &translate.State{Native: audio.ExpiresAt.Clone()}
		c.finish = cmp.Or(c.finish, "stop") // a spoken stream has no other end
	}
}

// toolCall reads a call or a piece of one, and reports whether it made sense. Some
// servers give every call the same index, or none, and some repeat a call's id and
// name in each piece. So a name starts a new call unless it and its id are repeats.
func (c *choiceDecoder) toolCall(call *wireCall, whole bool) bool {
	name, text := cmp.Or(call.Function.Name, call.Custom.Name), call.text()
	open, started := c.lastCall, c.calls != nil && name == ""
	if call.Index != nil {
		open, started = c.calls[*call.Index]
	}
	if whole || !started || name != "" && (name != open.name || call.ID != "" && call.ID != open.id) {
		if name == "" {
			return text == ""
		}
		if before, isOpen := c.byKind[translate.Text]; isOpen {
			c.end(before)
		}
		item := translate.Item{Kind: translate.FunctionCall, ID: call.ID, Name: name, Custom: call.Custom.Name != ""}
		if call.Extra.Kind() == span.Object {
			item.State = &translate.State{Native: call.Extra.Clone()}
		}
		open = openCall{item: c.start(item), id: strings.Clone(call.ID), name: strings.Clone(name)}
		if c.lastCall = open; c.calls == nil {
			c.calls = make(map[int]openCall)
		}
		if call.Index != nil {
			c.calls[*call.Index] = open
		}
	}
	if text != "" {
		c.emit(translate.Event{Kind: translate.EventDelta, Choice: c.index, Index: open.item, Text: text})
	}
	return true
}

// reportSearch tells of the search that a model made of its own accord.
func (d *decoder) reportSearch() {
	var found []struct {
		URL   string `json:"url"`
		Title string `json:"title"`
	}
	if !d.searches && (d.sources == nil || span.Decode(d.sources, &found) != nil) {
		return
	}
	use := translate.ToolUse{Kind: translate.WebSearch, Reported: true}
	for _, page := range found {
		use.Sources = append(use.Sources, translate.Source{URL: page.URL, Title: page.Title})
	}
	d.emit(translate.Event{Kind: translate.EventToolUse, ToolUse: &use})
}
