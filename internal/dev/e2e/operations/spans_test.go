package operations_test

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

const (
	traceID, callerSpan = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	traceParent         = "00-" + traceID + "-" + callerSpan + "-01"
)

// A collector decodes what it is sent with OpenTelemetry's own types.
type collector struct {
	endpoint string

	mu       sync.Mutex
	raw      []byte
	request  *http.Request
	resource []*common.KeyValue
	spans    map[string]*otlp.Span
}

func startCollector(t *testing.T) *collector {
	c := &collector{spans: map[string]*otlp.Span{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var batch otlp.TracesData
		if err := proto.Unmarshal(body, &batch); err != nil {
			t.Error(err)
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.raw, c.request, c.resource = append(c.raw, body...), r, batch.ResourceSpans[0].Resource.Attributes
		for _, span := range batch.ResourceSpans[0].ScopeSpans[0].Spans {
			c.spans[span.Name] = span
		}
	}))
	t.Cleanup(server.Close)
	c.endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL
	return c
}

func (c *collector) span(t *testing.T, name string, kind otlp.Span_SpanKind, parent string, attributes map[string]string) *otlp.Span {
	t.Helper()
	span := c.spans[name]
	if span == nil {
		t.Fatalf("no span %q among %v", name, c.spans)
	}
	if span.Kind != kind || hex.EncodeToString(span.TraceId) != traceID || hex.EncodeToString(span.ParentSpanId) != parent ||
		span.StartTimeUnixNano < 1e18 || span.EndTimeUnixNano < span.StartTimeUnixNano {
		t.Errorf("%v is not a %v under %s", span, kind, parent)
	}
	for _, outer := range c.spans {
		if idOf(outer) == parent && (span.StartTimeUnixNano < outer.StartTimeUnixNano || span.StartTimeUnixNano > outer.EndTimeUnixNano) {
			t.Errorf("%v does not start within %v", span, outer)
		}
	}
	hasAttributes(t, span.Attributes, attributes)
	return span
}

func hasAttributes(t *testing.T, attributes []*common.KeyValue, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for _, a := range attributes {
		value := a.Value.ProtoReflect()
		got[a.Key] = value.Get(value.WhichOneof(value.Descriptor().Oneofs().Get(0))).String()
		if array := a.Value.GetArrayValue(); array != nil {
			got[a.Key] = fmt.Sprintf("[%s]", array.Values[0].GetStringValue())
		}
	}
	for name, value := range want {
		if got[name] != value {
			t.Errorf("%s = %q, want %q", name, got[name], value)
		}
	}
}

func idOf(span *otlp.Span) string { return hex.EncodeToString(span.SpanId) }

func TestSpansJoinTheCallersTraceAndAreSentAtShutdown(t *testing.T) {
	c := startCollector(t)
	g := harness.StartProcess(t, fake.Start(t), operations, c.endpoint+"/base/",
		"OTEL_EXPORTER_OTLP_HEADERS=authorization=Basic%20a+b==, x-team=a", "OTEL_RESOURCE_ATTRIBUTES=team=support")
	g.Fake.Queue(fake.Reply{Status: 500}, fake.Reply{Text: "secret answer", Usage: &fake.Usage{Input: 1000, Output: 50}})
	g.Chat(request("support", `,"seed":1,"stream":true`), key, "Traceparent: "+traceParent)
	g.Stop()

	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.span(t, "toolgate chat support", otlp.Span_SPAN_KIND_SERVER, callerSpan, map[string]string{
		"toolgate.key": "app", "http.response.status_code": "200", "toolgate.warnings": "[input_key_ignored]", "toolgate.cost_usd": "0.003",
	})
	failed := c.span(t, "chat claude-haiku-4-5", otlp.Span_SPAN_KIND_CLIENT, idOf(call), map[string]string{"gen_ai.provider.name": "anthropic"})
	answered := c.span(t, "chat gpt-4o", otlp.Span_SPAN_KIND_CLIENT, idOf(call), map[string]string{
		"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": "gpt-4o", "gen_ai.request.stream": "true",
		"gen_ai.usage.input_tokens": "1000", "gen_ai.usage.output_tokens": "50", "error.type": "",
	})
	if failed.Status.GetCode() != otlp.Status_STATUS_CODE_ERROR || answered.Status != nil || call.Status != nil {
		t.Errorf("the statuses are %v, %v and %v", failed.Status, answered.Status, call.Status)
	}
	if got, want := g.Fake.Last().Header.Get("Traceparent"), "00-"+traceID+"-"+idOf(call)+"-01"; got != want {
		t.Errorf("the provider got traceparent %q, want %q", got, want)
	}
	hasAttributes(t, c.resource, map[string]string{"service.name": "toolgate", "team": "support"})
	if h := c.request.Header; c.request.URL.Path != "/base/v1/traces" || h.Get("Authorization") != "Basic a+b==" || h.Get("Content-Type") != "application/x-protobuf" {
		t.Errorf("the collector was called at %s with %v", c.request.URL, h)
	}
	for _, content := range []string{prompt, "secret answer", "app-secret", "openai-key"} {
		if strings.Contains(string(c.raw)+g.Logs(), content) {
			t.Errorf("%q is in the spans or the log", content)
		}
	}
}

func TestAToolOfTheProxyHasASpan(t *testing.T) {
	c := startCollector(t)
	g := harness.Start(t, operations, c.endpoint)
	g.Fake.Queue(fake.Reply{Calls: []fake.Call{{Name: "get_time", Arguments: `{"timezone":"Nowhere"}`}}}, fake.Reply{Text: "Late"})
	g.Chat(request("clock", ""), key, "Traceparent: "+traceParent)
	g.Stop()

	c.mu.Lock()
	defer c.mu.Unlock()
	c.span(t, "execute_tool get_time", otlp.Span_SPAN_KIND_INTERNAL, idOf(c.spans["chat gpt-4o"]), map[string]string{
		"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "get_time", "error.type": "invalid_tool_input",
	})
}

func TestTheCallerDecidesWhatIsSampled(t *testing.T) {
	c := startCollector(t)
	g := harness.Start(t, operations, c.endpoint)
	g.Chat(request("support", ""), key, "Traceparent: 00-"+traceID+"-"+callerSpan+"-00")
	if got := g.Fake.Last().Header.Get("Traceparent"); !strings.Contains(got, traceID) || !strings.HasSuffix(got, "-00") {
		t.Errorf("the provider got traceparent %q", got)
	}
	g.Chat(request("watched", ""), key, "Traceparent: garbled")
	g.Stop()

	c.mu.Lock()
	defer c.mu.Unlock()
	if root := c.spans["toolgate chat watched"]; len(c.spans) != 2 || root == nil || root.ParentSpanId != nil {
		t.Errorf("want only a new trace for the second call, got %v", c.spans)
	}
}

func TestTraceParentPassesUnchangedWithoutACollector(t *testing.T) {
	g := harness.Start(t, operations)
	g.Chat(request("support", ""), key, "Traceparent: "+traceParent)
	if got := g.Fake.Last().Header.Get("Traceparent"); got != traceParent {
		t.Errorf("the provider got traceparent %q", got)
	}
}

func TestAFailingCollectorCostsOnlyItsSpans(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	g := harness.Start(t, operations, "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL)
	reply := g.Chat(request("support", ""), key)
	if g.Stop(); reply.Status != http.StatusOK || !strings.Contains(g.Logs(), "status 404") {
		t.Errorf("the call got %d, and the log is:\n%s", reply.Status, g.Logs())
	}
}
