// Package chat_test drives chat completions as apps do.
package chat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

func complete(t *testing.T, client openai.Client, params openai.ChatCompletionNewParams, streamed bool) openai.ChatCompletion {
	t.Helper()
	if !streamed {
		completion, err := client.Chat.Completions.New(t.Context(), params)
		if err != nil {
			t.Fatal(err)
		}
		return *completion
	}
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	var gathered openai.ChatCompletionAccumulator
	stream := client.Chat.Completions.NewStreaming(t.Context(), params)
	for stream.Next() {
		if !gathered.AddChunk(stream.Current()) {
			t.Fatalf("the SDK cannot add %s", stream.Current().RawJSON())
		}
	}
	if err := stream.Err(); err != nil {
		t.Fatal(err)
	}
	return gathered.ChatCompletion
}

func TestOfficialSDKHoldsAFunctionConversationThroughTheBinary(t *testing.T) {
	g := harness.StartProcess(t, fake.Start(t), "")
	client := openai.NewClient(option.WithBaseURL(g.URL+"/v1"), option.WithAPIKey("any"), option.WithMaxRetries(0))
	for format, model := range harness.Models {
		for _, streamed := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s streamed=%v", format, streamed), func(t *testing.T) {
				params := openai.ChatCompletionNewParams{
					Model:    model,
					Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage("Be brief."), openai.UserMessage("Weather in Київ?")},
					Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
						Name: "weather",
						Parameters: openai.FunctionParameters{
							"type": "object", "required": []string{"city"}, "properties": map[string]any{"city": map[string]string{"type": "string"}},
						},
					})},
				}
				first := complete(t, client, params, streamed).Choices[0]
				if first.FinishReason != "tool_calls" || len(first.Message.ToolCalls) != 1 {
					t.Fatalf("round 1 ended with %s and %d calls", first.FinishReason, len(first.Message.ToolCalls))
				}
				call := first.Message.ToolCalls[0]
				if call.Function.Name != "weather" || !strings.Contains(call.Function.Arguments, `"city"`) {
					t.Errorf("the call is %s(%s)", call.Function.Name, call.Function.Arguments)
				}

				params.Messages = append(params.Messages, first.Message.ToParam(), openai.ToolMessage("sunny, 21°", call.ID))
				second := complete(t, client, params, streamed)
				if answer := second.Choices[0]; answer.FinishReason != "stop" || !strings.Contains(answer.Message.Content, "sunny, 21°") {
					t.Errorf("round 2 ended with %s and %q", answer.FinishReason, answer.Message.Content)
				}
				if second.Usage.PromptTokens == 0 || second.Usage.CompletionTokens == 0 {
					t.Errorf("usage is %+v", second.Usage)
				}
				if sent := g.Fake.Last(); sent.Format != format || sent.Stream != streamed {
					t.Errorf("the provider was called in %s with stream=%v", sent.Format, sent.Stream)
				}
			})
		}
	}
	if strings.Contains(g.Logs(), "reasoning_state_missing") {
		t.Errorf("round state was lost:\n%s", g.Logs())
	}
}
