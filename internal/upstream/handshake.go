package upstream

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

// handshakesAtOnce keeps down the memory of a burst of new connections to one provider.
// At 100 ms each, that many still keep a core busy.
const handshakesAtOnce = 256

// A handshaker puts TLS on the connections to one provider.
type handshaker struct {
	config *tls.Config
	turns  chan struct{}
}

func newHandshaker(host string) handshaker {
	config := &tls.Config{ServerName: host, ClientSessionCache: tls.NewLRUClientSessionCache(1)}
	return handshaker{config, make(chan struct{}, handshakesAtOnce)}
}

// shake waits for a turn, but after patience goes without one, so that the queue fails no call.
func (h handshaker) shake(ctx context.Context, conn net.Conn, patience time.Duration) (*tls.Conn, error) {
	select {
	case h.turns <- struct{}{}:
		defer func() { <-h.turns }()
	case <-time.After(patience):
	}
	// A handshake would double the stack of its call, which a stream then keeps.
	secured, done := tls.Client(conn, h.config), make(chan error)
	go func() { done <- secured.HandshakeContext(ctx) }()
	return secured, <-done
}
