package anthropic

import "toolgate/translate"

const mostMarks = 4 // in one request

var automaticMark translate.CacheMark

// cacheMarks says where a request's marks go. Where there are too many, the first
// to be written are left out: those of the oldest turns, which later marks cover.
type cacheMarks struct {
	total, seen int
	// The ends of the system prompt and of the conversation are marked for a caller
	// who marks nothing. Vertex refuses the cache_control that covers a whole request.
	promptEnd, conversationEnd *translate.Item
}

func planMarks(call *translate.Call) cacheMarks {
	var marks cacheMarks
	var promptEnd, conversationEnd *translate.Item
	for i := range call.Messages {
		m := &call.Messages[i]
		if m.Role == translate.Tool {
			marks.count(marks.ofResult(m))
		}
		for j := range m.Items {
			item := &m.Items[j]
			if m.Role != translate.Tool {
				marks.count(item.Cache)
			}
			switch {
			case !call.AutoCache || m.Role == translate.Assistant || blank(item):
			case !m.Role.Instructs():
				conversationEnd = item
			case conversationEnd == nil:
				promptEnd = item
			}
		}
	}
	for i := range call.Builtins {
		marks.count(call.Builtins[i].Cache)
	}
	for _, function := range call.Functions {
		marks.count(function.Cache)
	}
	if marks.total == 0 {
		marks.promptEnd, marks.conversationEnd = promptEnd, conversationEnd
	}
	return marks
}

func (c *cacheMarks) count(mark *translate.CacheMark) {
	if mark != nil {
		c.total++
	}
}

func (c *cacheMarks) of(item *translate.Item) *translate.CacheMark {
	if item == c.promptEnd || item == c.conversationEnd {
		return &automaticMark
	}
	return item.Cache
}

// ofResult returns the mark for a tool_result block, whose content may have none of its own.
func (c *cacheMarks) ofResult(m *translate.Message) (last *translate.CacheMark) {
	for i := range m.Items {
		if mark := c.of(&m.Items[i]); mark != nil {
			last = mark
		}
	}
	return last
}

// lost reports, once all is written, whether a mark was left out or stood on something that was.
func (c *cacheMarks) lost() bool { return c.total > min(c.seen, mostMarks) }

// endBlock closes a content block or a tool, with its cache mark if it has one.
func (e *encoder) endBlock(mark *translate.CacheMark) {
	if mark != nil {
		if e.marks.seen++; e.marks.total-e.marks.seen < mostMarks {
			e.cacheControl(mark.TTL)
		}
	}
	e.w.End()
}

func (e *encoder) cacheControl(ttl string) {
	e.w.Object("cache_control").Text("type", "ephemeral")
	switch ttl {
	case "", "5m", "1h":
		e.w.OptString("ttl", ttl)
	default:
		e.notes.Ignore("messages[].content[].prompt_cache_breakpoint.ttl")
	}
	e.w.End()
}
