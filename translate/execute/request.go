// Package execute is the format of /v1/operations/execute: an operation's name
// and its input in, an execution with its output out.
package execute

import (
	"slices"

	"toolgate/translate"
	"toolgate/translate/chat"
	"toolgate/translate/span"
	"toolgate/translate/spelling"
)

// ReadRequest reads an execute request from r, which has been started on it,
// and returns the operation that it names.
func ReadRequest(r *spelling.Reader) (operation string, _ *translate.Error) {
	req := r.Request
	req.Format = translate.Chat
	var prompt span.Text
	for key := range r.Members() {
		switch key {
		case "operation":
			operation = r.Word()
		case "input":
			prompt = readInput(r)
		default:
			r.Raw()
			r.AddKey(translate.Key{Name: key, Use: translate.KeyUnusable})
		}
	}
	if err := r.Finish(); err != nil {
		return "", err
	}
	if prompt != "" {
		req.Messages = append(req.Messages, translate.Message{Role: translate.User, Position: len(req.Messages)})
		req.AddItem(&req.Messages[len(req.Messages)-1], translate.Item{Text: prompt})
	}
	if len(req.Messages) == 0 {
		return "", spelling.Missing("input.messages")
	}
	return operation, req.Link("input.messages")
}

// namedKeys are the keys of a model call. Any other in input may be the caller's own data.
var namedKeys = []string{
	"model", "tools", "tool_choice", "response_format", "temperature", "top_p", "max_tokens", "max_output_tokens",
	"max_completion_tokens", "stop", "parallel_tool_calls", "reasoning", "text", "instructions", "system", "generationConfig",
	"functions", "function_call", "web_search_options", "providerTools",
}

// unshown are the parameters that ask for more than an output has room for. So these keys can only be the caller's own.
var unshown = []translate.Param{translate.N, translate.Logprobs, translate.TopLogprobs, translate.Modalities, translate.AudioOutput}

func readInput(r *spelling.Reader) (prompt span.Text) {
	for key := range r.Members() {
		param, isParam := translate.ParamNamed(key)
		switch {
		case key == "messages":
			chat.ReadMessages(r)
		case key == "prompt":
			prompt = r.Text()
		case key == "model" && r.Kind() != span.String:
			r.Raw()
			r.AddKey(translate.Key{Name: key, Use: translate.KeyUnusable})
		case slices.Contains(namedKeys, key):
			if r.Key(key); key == "reasoning" && r.Fault() == nil {
				lastKey(r).Use = translate.KeyUnusable
			}
		case isParam && slices.Contains(unshown, param):
			r.Raw()
		case isParam || key != "stream" && len(r.Request.Keys) < mostOwnKeys:
			if r.Key(key); r.Fault() == nil {
				lastKey(r).MayBeData = true
			}
		default:
			r.Raw()
		}
	}
	return prompt
}

// mostOwnKeys is how far into a caller's data a parameter that an operation lists by name is looked for.
const mostOwnKeys = 500

func lastKey(r *spelling.Reader) *translate.Key { return &r.Request.Keys[len(r.Request.Keys)-1] }
