package telemetry

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"
)

// A closingConn tells when its user is done with it.
type closingConn struct {
	net.Conn
	closed chan struct{}
}

func (c closingConn) Close() error {
	close(c.closed)
	return c.Conn.Close()
}

func TestWhatASiteSendsUnaskedIsNotLogged(t *testing.T) {
	var written strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&written)
	defer New(io.Discard).Close()

	client, site := net.Pipe()
	conn := closingConn{client, make(chan struct{})}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) {
		_, _ = io.WriteString(site, "MARKER")
		<-conn.closed
	}})
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://site.example/", nil)
	if response, err := transport.RoundTrip(request); err == nil {
		_ = response.Body.Close()
		t.Fatal("the site was read")
	}
	log.Print("another line")
	if got := written.String(); strings.Contains(got, "MARKER") || !strings.Contains(got, "another line") {
		t.Errorf("logged %q", got)
	}
}
