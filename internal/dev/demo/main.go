// Command demo runs the real proxy in front of a simulated provider, and calls
// it through OpenAI's Go SDK. It needs no key and no network.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"toolgate/internal/app"
	"toolgate/internal/dev/fake"
	"toolgate/proxy"
)

const policy = `operations:
  support:
    match: [gpt-4o]
    model: anthropic/claude-haiku-4-5
    max_output_tokens: 1024
    tools:
      - {type: web_search, max_uses: 5, allowed_domains: [example.com]}
    input_overrides: {tools: true, functions: true}
`

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	d := demo{ctx: ctx, out: out, provider: new(fake.Provider)}
	upstream := httptest.NewServer(d.provider)
	defer upstream.Close()
	url, stop, err := serve(ctx, upstream.URL)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	d.client = openai.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey("unused"))

	fmt.Fprintf(out, "The proxy is real. The provider is simulated, so the answers are canned.\n"+
		"The app uses OpenAI's Go SDK and asks for gpt-4o. The policy is:\n\n%s", policy)
	return errors.Join(d.warning(), d.narrowing(), d.refusal(), d.functionRound())
}

func serve(ctx context.Context, providerURL string) (url string, stop func() error, err error) {
	folder, err := os.MkdirTemp("", "toolgate-demo")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // it is temporary
	source := app.Source{Path: filepath.Join(folder, "toolgate.yaml"), Listen: "127.0.0.1:0", AdminListen: "off", Store: "memory"}
	providers := fmt.Sprintf("providers: {anthropic: {api_key: simulated, base_url: %q}}\n", providerURL)
	if err := os.WriteFile(source.Path, []byte(providers+policy), 0o600); err != nil {
		return "", nil, err
	}
	source.Env = func(string) (string, bool) { return "", false }
	a, err := app.Start(ctx, source, io.Discard)
	if err != nil {
		return "", nil, err
	}
	server, err := proxy.Listen(a)
	if err != nil {
		return "", nil, errors.Join(err, a.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	served := make(chan error)
	go func() { served <- server.Serve(ctx) }()
	return server.URL(), func() error {
		cancel()
		return errors.Join(<-served, a.Close())
	}, nil
}

type demo struct {
	ctx      context.Context
	out      io.Writer
	provider *fake.Provider
	client   openai.Client
}

func question(text string) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: "gpt-4o", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(text)}}
}

// withTool sends a tool that the SDK has no type for.
func withTool(json string) option.RequestOption {
	return option.WithJSONSet("tools", []any{gjson.Parse(json).Value()})
}

func (d *demo) show(label string, value any) { fmt.Fprintf(d.out, "   %-10s %v\n", label, value) }

func (d *demo) warning() error {
	fmt.Fprintln(d.out, "\n1. A warning. The app sets a temperature, which the operation does not read.")
	params := question("When do you open?")
	params.Temperature = openai.Float(1.5)
	answer, err := d.client.Chat.Completions.New(d.ctx, params)
	if err != nil {
		return err
	}
	d.show("answer", answer.Choices[0].Message.Content)
	d.show("warnings", gjson.Get(answer.RawJSON(), "warnings"))
	return nil
}

func (d *demo) narrowing() error {
	fmt.Fprintln(d.out, "\n2. A narrowing. The app asks for two searches of one subdomain.")
	answer, err := d.client.Chat.Completions.New(d.ctx, question("What is the return policy?"),
		withTool(`{"type": "web_search", "max_uses": 2, "allowed_domains": ["help.example.com"]}`))
	if err != nil {
		return err
	}
	d.show("sent", d.provider.Last().Get("tools"))
	for _, annotation := range answer.Choices[0].Message.Annotations {
		d.show("cites", annotation.URLCitation.URL)
	}
	d.show("receipt", gjson.Get(answer.RawJSON(), "toolgate.receipt"))
	return nil
}

func (d *demo) refusal() error {
	fmt.Fprintln(d.out, "\n3. A refusal. The app asks to search another site. No provider is called.")
	_, err := d.client.Chat.Completions.New(d.ctx, question("What do others charge?"),
		withTool(`{"type": "web_search", "allowed_domains": ["example.org"]}`))
	refusal, ok := errors.AsType[*openai.Error](err)
	if !ok {
		return errors.Join(errors.New("the request was not refused"), err)
	}
	d.show("status", refusal.StatusCode)
	d.show("message", refusal.Message)
	d.show("details", gjson.Get(refusal.RawJSON(), "details"))
	return nil
}

func (d *demo) functionRound() error {
	fmt.Fprintln(d.out, "\n4. A function round. Claude calls the app's function, and then answers from its result.")
	params := question("Where is my order?")
	tool := withTool(`{"type": "function", "function": {"name": "order_status",
		"parameters": {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}}}`)
	first, err := d.client.Chat.Completions.New(d.ctx, params, tool)
	if err != nil {
		return err
	}
	message := first.Choices[0].Message
	params.Messages = append(params.Messages, message.ToParam())
	for _, call := range message.ToolCalls {
		d.show("call", call.Function.Name+call.Function.Arguments)
		params.Messages = append(params.Messages, openai.ToolMessage("shipped on Monday", call.ID))
	}
	second, err := d.client.Chat.Completions.New(d.ctx, params, tool)
	if err != nil {
		return err
	}
	d.show("answer", second.Choices[0].Message.Content)
	return nil
}
