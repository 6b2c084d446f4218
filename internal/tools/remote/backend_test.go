package remote

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

// A lossyConn swallows what is written to it once it is dead, as a connection that a router has forgotten does.
type lossyConn struct {
	net.Conn
	dead atomic.Bool
}

func (c *lossyConn) Write(p []byte) (int, error) {
	if c.dead.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestAKeptHTTP2ConnectionThatFallsSilentIsReplaced(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	backend, err := NewBackend("the backend", server.URL, 1<<10)
	if err != nil {
		t.Fatal(err)
	}
	transport := backend.client.Transport.(*http.Transport)
	transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	transport.HTTP2.SendPingTimeout /= 10
	transport.HTTP2.PingTimeout /= 10
	var latest atomic.Pointer[lossyConn]
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		latest.Store(&lossyConn{Conn: conn})
		return latest.Load(), err
	}

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for _, when := range []string{"at first", "after the silence"} {
		for status := 0; status != http.StatusNotFound; status, _, _ = backend.Do(ctx, Request{}) {
			if ctx.Err() != nil {
				t.Fatal("no answer", when)
			}
		}
		latest.Load().dead.Store(true)
	}
	server.CloseClientConnections()
}
