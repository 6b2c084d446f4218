package fake

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

func readAnthropic(r *Request) prompt {
	m, _ := r.model()
	display := r.Get("thinking.display").Str
	p := prompt{
		schema:    claudeFormat(r),
		maxTokens: int(r.Get("max_tokens").Int()),
		reasons:   claudeThinks(r, m),
		summary:   display == "summarized" || display == "" && !m.has(noSampling),
		serial:    r.Get("tool_choice.disable_parallel_tool_use").Bool(),
		only:      stringsOf(r.Get("tool_choice.name")),
		choice:    r.Get("tool_choice.type").Str,
	}
	if oneOf(p.choice, "any tool") {
		p.choice = "required"
	}
	for _, tool := range r.Get("tools").Array() {
		if kind := builtin(tool.Get("type").Str); kind != "" {
			p.builtins, p.sites = append(p.builtins, kind), append(p.sites, stringsOf(tool.Get("allowed_domains"))...)
		} else {
			p.functions = append(p.functions, function{name: tool.Get("name").Str, schema: tool.Get("input_schema")})
		}
	}
	for _, t := range turnsOf(r) {
		p.resumed = t.role == "assistant"
		for _, block := range t.blocks {
			switch kind := block.Get("type").Str; {
			case kind == "text" && t.role == "user":
				p.userSays(block.Get("text").Str)
			case kind == "tool_use":
				p.called = append(p.called, block.Get("name").Str)
			case kind == "tool_result":
				p.results = append(p.results, textOf(block.Get("content")))
			case kind == "server_tool_use":
				run := p.run(builtin(block.Get("name").Str))
				run.resumes = block.Get("id").Str
				p.pending = append(p.pending, run)
			case strings.HasSuffix(kind, "_tool_result"):
				p.pending = slices.DeleteFunc(p.pending, func(run ToolRun) bool { return run.resumes == block.Get("tool_use_id").Str })
			}
		}
	}
	return p
}

// A claudeMessage gathers an answer both whole and as events.
type claudeMessage struct {
	*Request
	blocks []raw
	events []string
}

func (m *claudeMessage) emit(data raw) { m.events = append(m.events, event(Anthropic, data)) }

// add appends a block, which a stream sends as its start and some deltas.
func (m *claudeMessage) add(whole, start raw, changes ...raw) {
	index := len(m.blocks)
	m.blocks = append(m.blocks, whole)
	m.emit(jsonf(`{"type":"content_block_start","index":%s,"content_block":%s}`, index, start))
	for _, delta := range changes {
		m.emit(jsonf(`{"type":"content_block_delta","index":%s,"delta":%s}`, index, delta))
	}
	m.emit(jsonf(`{"type":"content_block_stop","index":%s}`, index))
}

func claudeDeltas(kind, key, text string) []raw {
	var all []raw
	for _, piece := range deltas(text) {
		all = append(all, jsonf(`{"type":%s,%s:%s}`, kind, key, piece))
	}
	return all
}

func (m *claudeMessage) text(text string, citation raw) {
	if text == "" {
		return
	}
	whole, start := jsonf(`{"type":"text","text":%s}`, text), raw(`{"type":"text","text":""}`)
	changes := claudeDeltas("text_delta", "text", text)
	if citation != "" {
		whole, start = whole.with("citations", []raw{citation}), start.with("citations", []raw{})
		changes = slices.Insert(changes, 0, jsonf(`{"type":"citations_delta","citation":%s}`, citation))
	}
	m.add(whole, start, changes...)
}

func (m *claudeMessage) use(kind, id, name, arguments string) {
	head := jsonf(`{"type":%s,"id":%s,"name":%s}`, kind, id, name)
	changes := []raw{`{"type":"input_json_delta","partial_json":""}`}
	if arguments != "{}" {
		changes = append(changes, claudeDeltas("input_json_delta", "partial_json", arguments)...)
	}
	m.add(head.with("input", objectOrEmpty(arguments)), head.with("input", raw("{}")), changes...)
}

func (m *claudeMessage) serverTool(run ToolRun) {
	name, key := string(run.Tool), "query"
	var content raw
	switch run.Tool {
	case Search:
		var results []raw
		for _, s := range run.Sources {
			results = append(results, jsonf(`{"type":"web_search_result","title":%s,"url":%s,"encrypted_content":%s,"page_age":null}`, s.Title, s.URL, m.seal(s.URL)))
		}
		content = jsonf(`%s`, results)
	case Fetch:
		page := Source{URL: run.Input}
		if len(run.Sources) > 0 {
			page = run.Sources[0]
		}
		key, content = "url", jsonf(`{"type":"web_fetch_result","url":%s,"retrieved_at":"2027-01-02T03:04:05Z","content":`+
			`{"type":"document","source":{"type":"text","media_type":"text/plain","data":%s},"title":%s}}`, page.URL, page.Text, page.Title)
	case Code:
		name, key = "bash_code_execution", "command"
		content = jsonf(`{"type":"bash_code_execution_result","stdout":%s,"stderr":"","return_code":0,"content":[]}`, run.Output)
	}
	if run.Error != "" {
		content = jsonf(`{"type":%s,"error_code":%s}`, name+"_tool_result_error", run.Error)
	}
	id := cmp.Or(run.resumes, m.id("srvtoolu_", len(m.blocks)))
	if run.resumes == "" {
		m.use("server_tool_use", id, name, string(jsonf(`{%s:%s}`, key, run.Input)))
	}
	if !run.Pending {
		result := jsonf(`{"type":%s,"tool_use_id":%s,"content":%s}`, name+"_tool_result", id, content)
		m.add(result, result)
	}
}

func (m *claudeMessage) citation(reply Reply) raw {
	switch source, tool, _ := reply.cited(); {
	case tool == Search:
		return jsonf(`{"type":"web_search_result_location","cited_text":%s,"url":%s,"title":%s,"encrypted_index":%s}`,
			source.Text, source.URL, source.Title, m.seal(source.URL))
	case tool == Fetch && m.Get(`tools.#(name=="web_fetch").citations.enabled`).Bool():
		return jsonf(`{"type":"char_location","cited_text":%s,"document_index":0,"document_title":%s,"start_char_index":0,"end_char_index":%s}`,
			source.Text, source.Title, utf8.RuneCountInString(source.Text))
	}
	return ""
}

func claudeUsage(u Usage) raw {
	return jsonf(`{"input_tokens":%s,"cache_creation_input_tokens":%s,"cache_read_input_tokens":%s,"cache_creation":`+
		`{"ephemeral_5m_input_tokens":%[2]s,"ephemeral_1h_input_tokens":0},"output_tokens":%[4]s,"service_tier":"standard"}`,
		u.Input+u.ToolInput, u.CacheWrite, u.CacheRead, u.Completion()).
		withIf(u.Reasoning > 0, "output_tokens_details", jsonf(`{"thinking_tokens":%s}`, u.Reasoning)).
		withIf(u.Searches+u.Fetches > 0, "server_tool_use", jsonf(`{"web_search_requests":%s,"web_fetch_requests":%s}`, u.Searches, u.Fetches))
}

func renderAnthropic(r *Request, p prompt, reply Reply) (raw, []string) {
	message := func(content []raw, stop string, usage Usage) raw {
		return jsonf(`{"id":%s,"type":"message","role":"assistant","model":%s,"content":%s,"stop_reason":%s,"stop_sequence":null,"usage":%s}`,
			r.id("msg_", 0), r.Model, content, orNull(stop), claudeUsage(usage)).
			withIf(given(r.Get("thinking.block_binding")), "input_transformations", r.dropped)
	}
	m, usage := &claudeMessage{Request: r}, *reply.Usage
	m.emit(jsonf(`{"type":"message_start","message":%s}`,
		message(nil, "", Usage{Input: usage.Input, CacheRead: usage.CacheRead, CacheWrite: usage.CacheWrite, Output: 1})))
	m.emit(`{"type":"ping"}`)
	for _, run := range reply.Tools[:len(p.pending)] {
		m.serverTool(run)
	}
	if thinking := reply.Thinking; thinking != "" {
		if !p.summary {
			thinking = ""
		}
		signature := signThinking(r, thinking, turnsOf(r))
		m.add(jsonf(`{"type":"thinking","thinking":%s,"signature":%s}`, thinking, signature), `{"type":"thinking","thinking":"","signature":""}`,
			append(claudeDeltas("thinking_delta", "thinking", thinking), jsonf(`{"type":"signature_delta","signature":%s}`, signature))...)
	}
	m.text(reply.Preamble, "")
	runs := reply.Tools[len(p.pending):]
	for _, run := range runs {
		if !run.Pending {
			m.serverTool(run)
		}
	}
	m.text(reply.Text, m.citation(reply))
	for _, run := range runs {
		if run.Pending {
			m.serverTool(run)
		}
	}
	for i, call := range reply.Calls {
		m.use("tool_use", cmp.Or(call.ID, r.id("toolu_", i)), call.Name, call.Arguments)
	}
	stop := stopWords{"end_turn", "tool_use", "max_tokens", "refusal", "pause_turn"}.of(reply)
	m.emit(jsonf(`{"type":"message_delta","delta":{"stop_reason":%s,"stop_sequence":null},"usage":%s}`, stop, claudeUsage(usage)))
	m.emit(`{"type":"message_stop"}`)
	return message(m.blocks, stop, usage), m.events
}
