package responses

import (
	"cmp"

	"toolgate/translate"
	"toolgate/translate/span"
)

// echo returns the fields in which a response repeats its request, without their braces.
// They are written from the neutral request, since SDKs expect this format's own spelling.
func (q *requestReader) echo() span.Raw {
	const usual, usualFunction = 512, 128
	req, w := q.Request, new(span.Writer)
	size := usual + len(q.instructions)
	for _, f := range req.Tools.Functions {
		size += usualFunction + len(f.Description) + f.SchemaBytes()
	}
	w.Grow(size)
	orNull := func(p translate.Param) span.Raw { return cmp.Or(req.Param(p), "null") }

	w.TextOrNull("instructions", q.instructions).TextOrNull("previous_response_id", span.Quote(q.previous)).
		Raw("metadata", cmp.Or(q.metadata.OneLine(), "{}")).Raw("max_output_tokens", orNull(translate.MaxTokens)).
		OptInt("max_tool_calls", req.MaxToolCalls).Raw("parallel_tool_calls", cmp.Or(req.Param(translate.ParallelToolCalls), "true")).
		Raw("temperature", cmp.Or(req.Param(translate.Temperature), "1")).Raw("top_p", cmp.Or(req.Param(translate.TopP), "1")).
		Raw("top_logprobs", cmp.Or(req.Param(translate.TopLogprobs), "0")).Raw("user", req.Param(translate.EndUser)).
		Raw("prompt_cache_key", req.Param(translate.PromptCacheKey)).Raw("safety_identifier", req.Param(translate.SafetyIdentifier))
	if q.truncates {
		w.Text("truncation", "auto")
	} else {
		w.Text("truncation", "disabled")
	}
	w.Object("reasoning").Raw("effort", orNull(translate.ReasoningEffort)).Raw("summary", orNull(translate.ReasoningSummary)).End()
	w.Object("text").Raw("verbosity", req.Param(translate.Verbosity))
	echoFormat(w, ifSound(req, translate.KeyFormat, req.Output))
	w.End()
	echoChoice(w, ifSound(req, translate.KeyChoice, req.Choice))
	echoTools(w, ifSound(req, translate.KeyTools, req.Tools))
	return w.Value()
}

// ifSound returns what the keys of one use say, or nothing if one is malformed: an operation that does not read it still answers.
func ifSound[T any](req *translate.Request, use translate.KeyUse, said T) (nothing T) {
	for i := range req.Keys {
		if key := &req.Keys[i]; key.Use == use && key.Fault != nil {
			return nothing
		}
	}
	return said
}

func echoFormat(w *span.Writer, format translate.ResponseFormat) {
	w.Object("format").String("type", string(cmp.Or(format.Kind, translate.OutputText)))
	if format.Schema != nil {
		w.String("name", format.Name).OptText("description", format.Description).Raw("schema", format.Schema.JSON.OneLine()).Bool("strict", format.Strict)
	}
	w.End()
}

func echoChoice(w *span.Writer, choice translate.ToolChoice) {
	writeRef := func(key string, ref translate.ToolRef) {
		w.Object(key).String("type", cmp.Or(string(ref.Kind), functionType(ref.Custom))).OptString("name", ref.Name).End()
	}
	switch ref, named := choice.Named(); {
	case len(choice.Only) == 0:
		w.String("tool_choice", string(cmp.Or(choice.Mode, translate.ChooseAuto)))
	case named && ref.Kind == "":
		writeRef("tool_choice", ref)
	default:
		w.Object("tool_choice").Text("type", "allowed_tools").String("mode", string(choice.Mode)).List("tools")
		for _, ref := range choice.Only {
			writeRef("", ref)
		}
		w.End().End()
	}
}

// echoTools leaves out the built-in tools that this format has no type for.
func echoTools(w *span.Writer, tools translate.ToolList) {
	w.List("tools")
	if search := translate.FindBuiltin(tools.Builtins, translate.WebSearch); search != nil {
		if w.Object("").Text("type", "web_search").OptString("search_context_size", search.ContextSize); search.Location != nil {
			search.Location.WriteFields(w.Object("user_location").Text("type", "approximate")).End()
		}
		if len(search.Allowed)+len(search.Blocked) > 0 {
			w.Object("filters").OptStrings("allowed_domains", search.Allowed).OptStrings("blocked_domains", search.Blocked).End()
		}
		w.End()
	}
	for i, f := range tools.Functions {
		group := f.Namespace
		if group != nil && (i == 0 || tools.Functions[i-1].Namespace != group) {
			w.Object("").Text("type", "namespace").String("name", group.Name).Text("description", group.Description).List("tools")
		}
		w.Object("").String("type", functionType(f.Custom)).String("name", f.Name).OptText("description", f.Description)
		if f.Parameters != nil {
			w.Raw("parameters", f.Parameters.JSON).Bool("strict", f.Strict)
		} else if g := f.Grammar; g != nil {
			w.Object("format").Text("type", "grammar").Text("syntax", g.Syntax).Text("definition", g.Definition).End()
		}
		if w.End(); group != nil && (i == len(tools.Functions)-1 || tools.Functions[i+1].Namespace != group) {
			w.End().End()
		}
	}
	w.End()
}
