package proxy

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// callerListener accepts callerConns.
type callerListener struct{ net.Listener }

func (l callerListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &callerConn{Conn: conn, watched: make(chan struct{}, 1)}
	c.watcher = c.awaitHangUp
	return c, nil
}

// A callerConn is a caller's connection, on which a hang-up can be noticed.
// fasthttp would find out only when a write fails, which may be minutes of a
// model's time later. So while a call runs, something waits to read.
type callerConn struct {
	net.Conn

	watcher func() // awaitHangUp, bound once
	gone    func()
	watched chan struct{}
	// early is the first byte of a pipelined request, if the watcher read one.
	early    [1]byte
	hasEarly bool
	// unread is set when the caller may still be sending a request that was refused.
	unread atomic.Bool
}

// watch calls gone if the caller hangs up. The request must have been read to
// its end, and unwatch must be called before fasthttp reads the next.
func (c *callerConn) watch(gone func()) {
	c.gone = gone
	_ = c.SetReadDeadline(time.Time{}) // a dead connection fails the read too
	go c.watcher()
}

func (c *callerConn) awaitHangUp() {
	if !c.hasEarly {
		n, err := c.Conn.Read(c.early[:])
		if c.hasEarly = n > 0; n == 0 && !errors.Is(err, os.ErrDeadlineExceeded) {
			c.gone()
		}
	}
	c.watched <- struct{}{}
}

func (c *callerConn) unwatch() {
	_ = c.SetReadDeadline(time.Unix(1, 0)) // fasthttp sets its own before it reads
	<-c.watched
	c.gone = nil
}

func (c *callerConn) Read(p []byte) (int, error) {
	if c.hasEarly && len(p) > 0 {
		p[0], c.hasEarly = c.early[0], false
		return 1, nil
	}
	return c.Conn.Read(p)
}

// Close lets a refused caller finish sending first. Closing on unread bytes
// resets the connection, and the reset would overtake the refusal.
func (c *callerConn) Close() error {
	const linger = 2 * time.Second
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok && c.unread.Swap(false) {
		_ = half.CloseWrite()
		_ = c.SetReadDeadline(time.Now().Add(linger))
		_, _ = io.Copy(io.Discard, c.Conn)
	}
	return c.Conn.Close()
}
