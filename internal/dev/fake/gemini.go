package fake

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

func readGemini(r *Request) prompt {
	m, _ := r.model()
	config, calling := member(r.json, "generationConfig"), member(r.json, "toolConfig", "functionCallingConfig")
	p := prompt{
		json:      member(config, "responseMimeType").Str == "application/json",
		schema:    member(config, "responseJsonSchema"),
		maxTokens: int(member(config, "maxOutputTokens").Int()),
		reasons:   m.has(thinksByDefault),
		summary:   member(config, "thinkingConfig", "includeThoughts").Bool(),
		choice:    map[string]string{"ANY": "required", "NONE": "none"}[strings.ToUpper(calling.Get("mode").Str)],
		only:      stringsOf(member(calling, "allowedFunctionNames")),
		resumed:   given(member(r.json, "continuationToken")),
	}
	if !given(p.schema) {
		p.schema = member(config, "responseSchema")
	}
	if budget := member(config, "thinkingConfig", "thinkingBudget"); given(budget) {
		p.reasons = budget.Int() != 0
	}
	for _, tool := range r.Get("tools").Array() {
		for key, value := range tool.ForEach {
			if kind, ok := map[string]Tool{"googleSearch": Search, "urlContext": Fetch, "codeExecution": Code}[camelCase(key.Str)]; ok && given(value) {
				p.builtins = append(p.builtins, kind)
			}
		}
		for _, f := range member(tool, "functionDeclarations").Array() {
			p.functions = append(p.functions, function{name: f.Get("name").Str, schema: first(f, "parametersJsonSchema", "parameters_json_schema", "parameters")})
		}
	}
	for _, content := range r.Get("contents").Array() {
		for _, part := range content.Get("parts").Array() {
			if result := member(part, "functionResponse"); given(result) {
				p.called, p.results = append(p.called, result.Get("name").Str), append(p.results, unwrap(result.Get("response")))
			} else if text := part.Get("text"); text.Exists() && content.Get("role").Str != "model" {
				p.userSays(text.Str)
			}
		}
	}
	return p
}

// unwrap returns a function's result without the object that only this format puts around it.
func unwrap(response gjson.Result) string {
	if inner := first(response, "output", "result", "content"); inner.Exists() && len(response.Map()) == 1 {
		return inner.String()
	}
	return response.Raw
}

// geminiParts returns the parts of an answer. In a stream, text comes in pieces and a signature after them.
func geminiParts(r *Request, p prompt, reply Reply) []raw {
	m, _ := r.model()
	modern := !m.has(singleKindOfTooling)
	var parts []raw
	addText := func(text string, thought bool) {
		pieces := deltas(text)
		if !r.Stream && text != "" {
			pieces = []string{text}
		}
		for _, piece := range pieces {
			parts = append(parts, jsonf(`{"text":%s}`, piece).withIf(thought, "thought", true))
		}
	}
	if p.summary {
		addText(reply.Thinking, true)
	}
	addText(reply.Preamble, false)
	for i, run := range reply.Tools {
		if run.Tool == Code {
			parts = append(parts, jsonf(`{"executableCode":{"language":"PYTHON","code":%s}}`, run.Input),
				jsonf(`{"codeExecutionResult":{"outcome":%s,"output":%s}}`, cmp.Or(run.Error, "OUTCOME_OK"), run.Output))
		} else if showsInvocations(r) {
			kind, key := "GOOGLE_SEARCH_WEB", "queries"
			if run.Tool == Fetch {
				kind, key = "URL_CONTEXT", "urls"
			}
			parts = append(parts,
				jsonf(`{"thoughtSignature":%s,"toolCall":{"toolType":%s,"args":{%s:[%s]},"id":%s}}`, r.seal(""), kind, key, run.Input, r.id("t", i)),
				jsonf(`{"thoughtSignature":%s,"toolResponse":{"toolType":%s,"response":{},"id":%s}}`, r.seal(""), kind, r.id("t", i)))
		}
	}
	addText(reply.Text, false)
	for i, call := range reply.Calls {
		if call.Arguments != "" && !gjson.Valid(call.Arguments) {
			continue // a call arrives whole or not at all
		}
		body := jsonf(`{"name":%s,"args":%s}`, call.Name, objectOrEmpty(call.Arguments)).
			withIf(call.ID != "" || modern && r.Host == Direct, "id", cmp.Or(call.ID, r.id("", i)))
		parts = append(parts, jsonf(`{"functionCall":%s}`, body).withIf(i == 0 && (modern || reply.Thinking != ""), "thoughtSignature", r.seal(call.Name)))
	}
	signed := modern && len(reply.Calls) == 0 && reply.Text != ""
	if r.Stream {
		return append(parts, raw(`{"text":""}`).withIf(signed, "thoughtSignature", r.seal("")))
	}
	if signed {
		parts[len(parts)-1] = parts[len(parts)-1].with("thoughtSignature", r.seal(""))
	}
	return parts
}

// grounded adds what the built-in tools found to the last candidate.
func grounded(candidate raw, reply Reply, textPart, textStart int) raw {
	var queries []string
	var chunks, pages []raw
	for _, run := range reply.Tools {
		switch run.Tool {
		case Search:
			queries = append(queries, run.Input)
		case Fetch:
			status := "URL_RETRIEVAL_STATUS_SUCCESS"
			if run.Error != "" {
				status = "URL_RETRIEVAL_STATUS_ERROR"
			}
			pages = append(pages, jsonf(`{"retrievedUrl":%s,"urlRetrievalStatus":%s}`, run.Input, status))
		}
		for _, s := range run.Sources {
			chunks = append(chunks, jsonf(`{"web":{"uri":%s,"title":%s}}`, s.URL, s.Title))
		}
	}
	_, _, cites := reply.cited()
	segment := raw("{}").withIf(textPart > 0, "partIndex", textPart).withIf(textStart > 0, "startIndex", textStart).
		with("endIndex", textStart+len(reply.Text)).with("text", reply.Text)
	grounding := raw("{}").
		withIf(len(queries) > 0, "webSearchQueries", queries).
		withIf(len(queries) > 0, "searchEntryPoint", jsonf(`{"renderedContent":%s}`, SearchEntryPoint)).
		withIf(len(chunks) > 0, "groundingChunks", chunks).
		withIf(cites, "groundingSupports", jsonf(`[{"segment":%s,"groundingChunkIndices":[0]}]`, segment))
	return candidate.withIf(grounding != "{}", "groundingMetadata", grounding).
		withIf(len(pages) > 0, "urlContextMetadata", jsonf(`{"urlMetadata":%s}`, pages))
}

// SearchEntryPoint is the search suggestions of every answer that is grounded in Google Search.
const SearchEntryPoint = "<style>.chip{color:#5e5e5e}</style>\n<a class=\"chip\" href=\"https://example.com/?q=a&b\">suggestion</a>\n"

func renderGemini(r *Request, p prompt, reply Reply) (raw, []string) {
	candidate := func(parts ...raw) raw {
		return jsonf(`{"content":%s,"index":0}`, raw(`{"role":"model"}`).withIf(len(parts) > 0, "parts", parts))
	}
	response := func(candidate raw, u Usage) raw {
		usage := jsonf(`{"promptTokenCount":%s,"totalTokenCount":%s}`, u.Prompt()-u.ToolInput, u.Prompt()+u.Completion()).
			withIf(u.Output > 0, "candidatesTokenCount", u.Output).withIf(u.Reasoning > 0, "thoughtsTokenCount", u.Reasoning).
			withIf(u.CacheRead > 0, "cachedContentTokenCount", u.CacheRead).withIf(u.ToolInput > 0, "toolUsePromptTokenCount", u.ToolInput)
		return jsonf(`{"candidates":[%s],"usageMetadata":%s,"modelVersion":%s,"responseId":%s}`, candidate, usage, r.Model, r.id("", 0))
	}
	parts := geminiParts(r, p, reply)
	var events []string
	var textPart, textStart int
	if r.Stream {
		for _, part := range parts[:len(parts)-1] {
			events = append(events, event(Gemini, response(candidate(part), Usage{Input: reply.Usage.Prompt() - reply.Usage.ToolInput})))
		}
		parts, textStart = parts[len(parts)-1:], len(reply.Preamble)
	} else {
		textPart = len(parts) - 1 - len(reply.Calls)
	}
	last := candidate(parts...).with("finishReason", stopWords{"STOP", "STOP", "MAX_TOKENS", "SAFETY", "CONTINUATION"}.of(reply))
	if reply.Stop == Paused {
		last = last.with("continuationToken", r.seal(member(r.json, "contents").Raw))
	}
	whole := response(grounded(last, reply, textPart, textStart), *reply.Usage)
	return whole, append(events, event(Gemini, whole))
}
