package proxy_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/internal/dev/harness"
)

const (
	claude = "claude-haiku-4-5"
	// patience is how long a test waits for what should happen at once.
	patience = 20 * time.Second
)

// ask returns a chat request. more are further members of it.
func ask(model, text string, more ...string) string {
	members := append([]string{fmt.Sprintf(`"model":%q,"messages":[{"role":"user","content":%q}]`, model, text)}, more...)
	return "{" + strings.Join(members, ",") + "}"
}

func wantError(t *testing.T, reply harness.Reply, status int, code string) {
	t.Helper()
	if reply.Status != status || reply.Get("error.code").Str != code || reply.Get("error.message").Str == "" || reply.Get("error.type").Str == "" {
		t.Errorf("got %d %.300s, want %d %s", reply.Status, reply.Body, status, code)
	}
}

func wantOK(t *testing.T, reply harness.Reply) harness.Reply {
	t.Helper()
	if reply.Status != http.StatusOK {
		t.Errorf("got %d %.300s", reply.Status, reply.Body)
	}
	return reply
}

func await(t *testing.T, what string, event <-chan struct{}) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(patience):
		t.Fatalf("still waiting for %s", what)
	}
}

// eventually waits for something that gives no signal.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// A wire is a caller that writes its own bytes.
type wire struct {
	net.Conn
	t      *testing.T
	reader *bufio.Reader
}

func dial(t *testing.T, g *harness.Gateway) *wire {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(g.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return &wire{Conn: conn, t: t, reader: bufio.NewReader(conn)}
}

func postHead(length int) string {
	return fmt.Sprintf("POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", length)
}

func post(body string) string { return postHead(len(body)) + body }

func (w *wire) send(text string) *wire {
	w.t.Helper()
	if _, err := io.WriteString(w, text); err != nil {
		w.t.Fatal(err)
	}
	return w
}

func (w *wire) reply() harness.Reply {
	w.t.Helper()
	resp, err := http.ReadResponse(w.reader, nil)
	if err != nil {
		w.t.Fatal(err)
	}
	defer resp.Body.Close() //nolint:errcheck // it is only read
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		w.t.Fatal(err)
	}
	return harness.Reply{Status: resp.StatusCode, Header: resp.Header, Body: string(body)}
}
