package proxy_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

func TestHangUpReachesTheProvider(t *testing.T) {
	for _, streamed := range []bool{false, true} {
		for _, after := range []int{0, 1, -1} {
			t.Run(fmt.Sprintf("streamed=%v after=%d", streamed, after), func(t *testing.T) {
				g := harness.Start(t, "")
				g.Fake.Queue(fake.Reply{Fault: fake.Stall, After: after})
				caller := dial(t, g).send(post(ask(claude, "Hi", fmt.Sprintf(`"stream":%v`, streamed))))
				sent := g.Fake.Await(t, 1)
				_ = caller.Close()
				await(t, "the provider's connection to close", sent.HungUp())
				wantOK(t, g.Chat(ask(claude, "Hi")))
			})
		}
	}
}

func TestPipelinedRequestIsNoHangUp(t *testing.T) {
	g := harness.Start(t, "keep_alive: 100ms")
	release := make(chan struct{})
	g.Fake.Queue(fake.Reply{Fault: fake.Stall, Release: release})
	caller := dial(t, g).send(post(ask(claude, "first", `"stream":true`)))
	g.Fake.Await(t, 1)
	caller.send(post(ask(claude, "second")))
	if _, err := caller.reader.Peek(1); err != nil { // a keep-alive
		t.Fatal(err)
	}
	close(release)
	if first := caller.reply(); !strings.HasSuffix(first.Body, "[DONE]\n\n") {
		t.Errorf("got %s", first.Body)
	}
	if got := wantOK(t, caller.reply()).Get("choices.0.message.content").Str; got != "You said: second" {
		t.Errorf("got %q", got)
	}
}

func TestKeepAliveIsNotTheAnswer(t *testing.T) {
	g := harness.Start(t, "keep_alive: 50ms\noperations: {a: {model: anthropic/"+claude+", fallbacks: [openai/gpt-4o]}}")
	release := make(chan struct{})
	g.Fake.Queue(fake.Reply{Status: 529, Fault: fake.Stall, Release: release})
	caller := dial(t, g).send(post(ask("a", "Hi", `"stream":true`)))
	if _, err := caller.reader.Peek(1); err != nil {
		t.Fatal(err)
	}
	close(release)
	reply := wantOK(t, caller.reply())
	events := reply.Events()
	if !strings.HasPrefix(reply.Body, ": keep-alive\n") || len(events) < 3 || events[len(events)-2].Get("toolgate.provider").Str != "openai" {
		t.Errorf("got %s", reply.Body)
	}
}

func TestWhatCameBeforeAHangUpIsStillAnswered(t *testing.T) {
	const requests = 20
	caller := dial(t, harness.Start(t, "")).send(strings.Repeat("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n", requests))
	must(t, caller.Conn.(*net.TCPConn).CloseWrite())
	for range requests {
		wantOK(t, caller.reply())
	}
}

func TestStreamAmongKeepAlivesIsReplayedAsItWasSent(t *testing.T) {
	g := harness.Start(t, "keep_alive: 1ms")
	caller := dial(t, g)
	for i := range 20 {
		request := post(ask(claude, "Hi", `"stream":true`))
		if i%2 == 1 {
			request = strings.Replace(post(`{"model":"`+claude+`","input":"Hi","stream":true}`), "chat/completions", "responses", 1)
		}
		request = withHeaders(request, fmt.Sprint("Idempotency-Key: ", i))
		release := make(chan struct{})
		g.Fake.Queue(fake.Reply{Fault: fake.Stall, After: i % 3, Release: release})
		_, err := caller.send(request).reader.Peek(1)
		must(t, err)
		close(release)
		sent, replayed := wantOK(t, caller.reply()), wantOK(t, caller.send(request).reply())
		if !strings.Contains(sent.Body, "Hi") || replayed.Body != sent.Body || replayed.Header.Get("Idempotent-Replayed") == "" {
			t.Fatalf("sent %s\nreplayed %s", sent.Body, replayed.Body)
		}
	}
}
