package fake_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"toolgate/internal/dev/fake"
)

// In these tests each provider's own SDK holds a conversation: a search and two calls, then the answer.

const (
	question   = "Look up the weather in parallel."
	cityJSON   = `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`
	wantArgs   = `{"city":"example"}`
	wantAnswer = "The results are: 21°C; 21°C"
)

func bothWays(t *testing.T, run func(t *testing.T, p *fake.Provider, stream bool)) {
	t.Run("whole", func(t *testing.T) { run(t, fake.Start(t), false) })
	t.Run("stream", func(t *testing.T) { run(t, fake.Start(t), true) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &v))
	return v
}

func TestAnthropicSDK(t *testing.T) {
	bothWays(t, func(t *testing.T, p *fake.Provider, stream bool) {
		client := anthropic.NewClient(anthropicoption.WithBaseURL(p.URL), anthropicoption.WithAPIKey("key"))
		params := anthropic.MessageNewParams{
			Model: "claude-opus-5-5", MaxTokens: 1000,
			Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(question))},
		}
		tools := anthropicoption.WithJSONSet("tools", decode[any](t, `[{"type":"web_search_20250305","name":"web_search"},{"name":"weather","input_schema":`+cityJSON+`}]`))
		ask := func() (message anthropic.Message) {
			if !stream {
				whole, err := client.Messages.New(t.Context(), params, tools)
				must(t, err)
				return *whole
			}
			events := client.Messages.NewStreaming(t.Context(), params, tools)
			for events.Next() {
				must(t, message.Accumulate(events.Current()))
			}
			must(t, events.Err())
			return message
		}
		first := ask()
		var kinds []string
		var results []anthropic.ContentBlockParamUnion
		for _, block := range first.Content {
			kinds = append(kinds, block.Type)
			if block.Type == "tool_use" {
				equal(t, "arguments", string(block.Input), wantArgs)
				results = append(results, anthropic.NewToolResultBlock(block.ID, "21°C", false))
			}
		}
		equal(t, "blocks", strings.Join(kinds, " "), "thinking server_tool_use web_search_tool_result tool_use tool_use")
		params.Messages = append(params.Messages, first.ToParam(), anthropic.NewUserMessage(results...))
		second := ask()
		equal(t, "answer", second.Content[1].Text, wantAnswer)
		equal(t, "input", int(first.Usage.InputTokens+second.Usage.InputTokens), p.Billed().Prompt())
		equal(t, "output", int(first.Usage.OutputTokens+second.Usage.OutputTokens), p.Billed().Completion())
	})
}

func TestGeminiSDK(t *testing.T) {
	bothWays(t, func(t *testing.T, p *fake.Provider, stream bool) {
		client, err := genai.NewClient(t.Context(), &genai.ClientConfig{APIKey: "key", Backend: genai.BackendGeminiAPI, HTTPOptions: genai.HTTPOptions{BaseURL: p.URL}})
		must(t, err)
		config := decode[*genai.GenerateContentConfig](t, `{"toolConfig":{"includeServerSideToolInvocations":true},
			"tools":[{"googleSearch":{}},{"functionDeclarations":[{"name":"weather","parametersJsonSchema":`+cityJSON+`}]}]}`)
		history, total := genai.Text(question), 0
		ask := func() *genai.Content {
			if !stream {
				whole, err := client.Models.GenerateContent(t.Context(), "gemini-3.5-flash", history, config)
				must(t, err)
				total += int(whole.UsageMetadata.TotalTokenCount)
				return whole.Candidates[0].Content
			}
			content, before := &genai.Content{Role: "model"}, total
			for chunk, err := range client.Models.GenerateContentStream(t.Context(), "gemini-3.5-flash", history, config) {
				must(t, err)
				content.Parts, total = append(content.Parts, chunk.Candidates[0].Content.Parts...), before+int(chunk.UsageMetadata.TotalTokenCount)
			}
			return content
		}
		calls, results := &genai.Content{Role: "model"}, &genai.Content{Role: "user"}
		for _, part := range ask().Parts {
			if part.ThoughtSignature != nil || part.FunctionCall != nil { // the SDK cannot write an empty text
				calls.Parts = append(calls.Parts, part)
			}
			if call := part.FunctionCall; call != nil {
				results.Parts = append(results.Parts, genai.NewPartFromFunctionResponse(call.Name, map[string]any{"output": "21°C"}))
			}
		}
		history = append(history, calls, results)
		text := ""
		for _, part := range ask().Parts {
			text += part.Text
		}
		equal(t, "answer", text, wantAnswer)
		equal(t, "tokens", total, p.Billed().Prompt()+p.Billed().Completion())
	})
}

func TestChatSDK(t *testing.T) {
	bothWays(t, func(t *testing.T, p *fake.Provider, stream bool) {
		client := openai.NewClient(option.WithBaseURL(p.URL+"/v1"), option.WithAPIKey("key"))
		params := openai.ChatCompletionNewParams{Model: "gpt-5-mini", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(question)}}
		tools := option.WithJSONSet("tools", decode[any](t, `[{"type":"function","function":{"name":"weather","parameters":`+cityJSON+`}}]`))
		ask := func() openai.ChatCompletion {
			if !stream {
				whole, err := client.Chat.Completions.New(t.Context(), params, tools)
				must(t, err)
				return *whole
			}
			var all openai.ChatCompletionAccumulator
			chunks := client.Chat.Completions.NewStreaming(t.Context(), params, tools, option.WithJSONSet("stream_options.include_usage", true))
			for chunks.Next() {
				equal(t, "chunk accepted", all.AddChunk(chunks.Current()), true)
			}
			must(t, chunks.Err())
			return all.ChatCompletion
		}
		first := ask()
		params.Messages = append(params.Messages, first.Choices[0].Message.ToParam())
		for _, call := range first.Choices[0].Message.ToolCalls {
			equal(t, "arguments", call.Function.Arguments, wantArgs)
			params.Messages = append(params.Messages, openai.ToolMessage("21°C", call.ID))
		}
		second := ask()
		equal(t, "answer", second.Choices[0].Message.Content, wantAnswer)
		equal(t, "tokens", int(first.Usage.TotalTokens+second.Usage.TotalTokens), p.Billed().Prompt()+p.Billed().Completion())
	})
}

func TestResponsesSDK(t *testing.T) {
	bothWays(t, func(t *testing.T, p *fake.Provider, stream bool) {
		client := openai.NewClient(option.WithBaseURL(p.URL+"/v1"), option.WithAPIKey("key"))
		params := responses.ResponseNewParams{Model: "gpt-5.6-sol"}
		tools := option.WithJSONSet("tools", decode[any](t, `[{"type":"web_search"},{"type":"function","name":"weather","parameters":`+cityJSON+`}]`))
		input := []any{map[string]any{"role": "user", "content": question}}
		ask := func() (response responses.Response) {
			if !stream {
				whole, err := client.Responses.New(t.Context(), params, tools, option.WithJSONSet("input", input))
				must(t, err)
				return *whole
			}
			events, text := client.Responses.NewStreaming(t.Context(), params, tools, option.WithJSONSet("input", input)), ""
			for events.Next() {
				if event := events.Current(); event.Type == "response.output_text.delta" {
					text += event.Delta
				} else if event.Type == "response.completed" {
					response = event.Response
				}
			}
			must(t, events.Err())
			equal(t, "deltas", text, response.OutputText())
			return response
		}
		first := ask()
		var kinds []string
		var results []any
		for _, item := range first.Output {
			kinds, input = append(kinds, item.Type), append(input, decode[any](t, item.RawJSON()))
			if item.Type == "function_call" {
				results = append(results, map[string]any{"type": "function_call_output", "call_id": item.CallID, "output": "21°C"})
			}
		}
		equal(t, "items", strings.Join(kinds, " "), "reasoning web_search_call function_call function_call")
		input = append(input, results...)
		second := ask()
		equal(t, "answer", second.OutputText(), wantAnswer)
		equal(t, "tokens", int(first.Usage.TotalTokens+second.Usage.TotalTokens), p.Billed().Prompt()+p.Billed().Completion())
	})
}
