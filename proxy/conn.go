package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"toolgate/internal/socket"
)

// callerListener accepts callerConns.
type callerListener struct {
	net.Listener
	tls   *tls.Config // nil for plain HTTP
	calls context.Context
}

func (l callerListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	if conn = socket.Wrap(conn); l.tls != nil {
		conn = tls.Server(conn, l.tls)
	}
	c := &callerConn{Conn: conn, watched: make(chan struct{}, 1)}
	c.ctx, c.hangUp = context.WithCancel(l.calls)
	return c, nil
}

// A callerConn is a caller's connection, on which a hang-up can be noticed.
// fasthttp would find out only when a write fails, which may be minutes of a
// model's time later. So while a call runs, something waits to read.
type callerConn struct {
	net.Conn
	// exchange is the request being handled; there is one at a time.
	exchange exchange
	// ctx ends when the caller is known to be gone.
	ctx    context.Context
	hangUp context.CancelFunc

	watcher  *time.Timer
	watched  chan struct{}
	stopping atomic.Bool
	// ahead is read before the socket: a byte of a pipelined request that the
	// watcher took, or the start of a long head.
	ahead []byte
	// recent has the last smallHead bytes that were read.
	recent []byte
	// unread is set when the caller may still be sending a request that was refused.
	unread atomic.Bool
}

// watchAfter is how long a call runs before its caller is watched. One that is
// over by then, as a refusal or a local embedding is, has nothing worth cancelling.
const watchAfter = 20 * time.Millisecond

// watch ends ctx if the caller hangs up. The request must have been read to its
// end, and unwatch must be called before fasthttp reads the next.
func (c *callerConn) watch() {
	if c.watcher == nil {
		c.watcher = time.AfterFunc(watchAfter, c.awaitHangUp)
	} else {
		c.watcher.Reset(watchAfter)
	}
}

func (c *callerConn) awaitHangUp() {
	_ = c.SetReadDeadline(time.Time{}) // a dead connection fails the read too
	if len(c.ahead) == 0 && !c.stopping.Load() {
		early := make([]byte, 1)
		n, err := c.Conn.Read(early)
		if c.ahead = early[:n]; n == 0 && !errors.Is(err, os.ErrDeadlineExceeded) {
			c.hangUp()
		}
	}
	c.watched <- struct{}{}
}

func (c *callerConn) unwatch() {
	if c.watcher.Stop() {
		return
	}
	c.stopping.Store(true)                 // for a watcher that has yet to clear the deadline
	_ = c.SetReadDeadline(time.Unix(1, 0)) // fasthttp sets its own before it reads
	<-c.watched
	c.stopping.Store(false)
}

func (c *callerConn) Read(p []byte) (n int, err error) {
	if len(c.ahead) > 0 {
		n = copy(p, c.ahead)
		c.ahead = c.ahead[n:]
	} else {
		n, err = c.Conn.Read(p)
	}
	read := p[max(0, n-smallHead):n]
	if len(c.recent)+len(read) > smallHead {
		c.recent = slices.Delete(c.recent, 0, len(c.recent)+len(read)-smallHead)
	}
	c.recent = append(c.recent, read...)
	return n, err
}

// rewind makes the last smallHead bytes be read again.
func (c *callerConn) rewind() { c.ahead = slices.Concat(c.recent, c.ahead) }

// Close lets a refused caller finish sending first. Closing on unread bytes
// resets the connection, and the reset would overtake the refusal.
func (c *callerConn) Close() error {
	const linger = 2 * time.Second
	c.hangUp()
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok && c.unread.Swap(false) {
		_ = half.CloseWrite()
		_ = c.SetReadDeadline(time.Now().Add(linger))
		_, _ = io.Copy(io.Discard, c.Conn)
	}
	return c.Conn.Close()
}
