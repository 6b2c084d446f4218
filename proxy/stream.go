package proxy

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"toolgate/translate"
	"toolgate/translate/span"
)

const contentEvents = "text/event-stream; charset=utf-8"

// A stream sends a call's answer as it arrives.
//
// fasthttp sends the head when the handler returns, and only then lends out the
// socket, in WriteTo. So the call runs on a goroutine of its own. The handler
// waits until the answer has begun, so that an error before it keeps its status,
// or until a keep-alive is due. After that the call's goroutine writes to the
// socket itself, and WriteTo only sends the keep-alives.
type stream struct {
	*call
	conn *callerConn

	begun    chan struct{} // closed by the first flush
	attached chan struct{} // closed once there is a socket, or there never will be
	done     chan struct{} // closed when the call has ended
	// early is the error of a call that ended before anything was sent. It is set before done.
	early *translate.Error

	mu       sync.Mutex
	encoder  translate.StreamEncoder
	unsent   *span.Writer // nil when there is nothing to send
	socket   io.Writer
	reply    head
	headSent bool // or about to be
	hasBegun bool
	finished bool // unsent holds the last events
	broken   bool
	wrote    bool // since the last look for a keep-alive
	// sent is all that has gone out, if it is kept for an idempotency key.
	sent []byte
}

func newStream(c *call, conn *callerConn) *stream {
	s := &stream{call: c, conn: conn, encoder: c.endpoint.stream(c), begun: make(chan struct{}), attached: make(chan struct{}), done: make(chan struct{})}
	s.reply = c.head(http.StatusOK, contentEvents)
	c.Output = s
	c.live.NoteRunning(&c.Call)
	return s
}

func (s *stream) serve(x *exchange) {
	s.watch(s.conn)
	go s.produce()

	quiet := time.NewTimer(s.live.KeepAlive)
	defer quiet.Stop()
	if s.binary { // its head has to wait for the provider's content type
		quiet.Stop()
	}
	select {
	case <-s.begun:
	case <-quiet.C:
	case <-s.done:
	}

	s.mu.Lock()
	early, reply := s.early, s.reply
	if s.headSent = early == nil; s.headSent && s.unsent == nil && !s.binary {
		s.encoder.KeepAlive(s.writerLocked())
	}
	s.mu.Unlock()
	if early != nil {
		defer s.close()
		<-s.done
		s.replyWhole(x, early)
		return
	}
	reply.write(x)
	x.Response.Header.Set(fasthttp.HeaderCacheControl, "no-cache")
	x.Response.Header.Set("X-Accel-Buffering", "no") // for nginx in front
	if x.Request.Header.IsHTTP11() {
		x.SetBodyStream(s, chunkedLength)
	} else {
		s.serveUnchunked(&x.Response.Header)
	}
}

// serveUnchunked answers HTTP/1.0, which has no chunks: the stream ends with its
// connection. fasthttp would send chunks all the same.
func (s *stream) serveUnchunked(header *fasthttp.ResponseHeader) {
	conn := s.conn
	header.SetContentLength(identityLength)
	header.SetConnectionClose()
	_ = conn.SetWriteDeadline(time.Now().Add(s.live.Limits.WriteTimeout)) // a dead connection fails the write too
	_, err := header.WriteTo(conn)
	if err == nil {
		_, err = s.WriteTo(conn)
	}
	_, _ = s.CloseWithError(err), conn.Close() // nobody is left to tell
}

// produce makes the call and ends the stream.
func (s *stream) produce() {
	defer close(s.done)
	defer s.server.contain()
	err := s.run()
	s.conclude(err)
	if !s.end(err) {
		return
	}
	if s.claim != nil { // the answer is durable before its end is sent
		s.settleClaim(err, s.reply, append(s.sent, s.unsent.Bytes()...))
	}
	s.Flush()
}

// end writes the last events, and reports false if the error can still be a reply of its own.
func (s *stream) end(err *translate.Error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil:
		s.encoder.Finish(s.writerLocked())
	case s.binary && (s.headSent || s.unsent != nil):
		s.broken = true
	case s.headSent || s.unsent != nil:
		s.encoder.Fail(s.writerLocked(), err)
	default:
		s.early = err
		return false
	}
	s.beginLocked()
	s.finished = true
	return true
}

// Event implements the execution's output.
func (s *stream) Event(e *translate.Event, part *translate.Part) (begun bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.writerLocked()
	before := w.Len()
	s.encoder.Event(w, e, part)
	begun = w.Len() > before
	switch {
	case w.Len() == 0:
		s.emptyLocked()
	case w.Len() > fullBuffer:
		s.flushLocked()
	}
	return begun
}

// fullBuffer bounds what a burst of events piles up. With one more it still fits one write of fasthttp's.
const fullBuffer = 3500

// A stream is idle nearly all its life, so it has a buffer only while it has something to send.
var eventBuffers = sync.Pool{New: func() any {
	w := new(span.Writer)
	w.Grow(fullBuffer)
	return w
}}

func (s *stream) writerLocked() *span.Writer {
	if s.unsent == nil {
		s.unsent = eventBuffers.Get().(*span.Writer)
	}
	return s.unsent
}

func (s *stream) emptyLocked() {
	s.unsent.Reset()
	eventBuffers.Put(s.unsent)
	s.unsent = nil
}

func (s *stream) beginLocked() {
	if !s.hasBegun {
		s.hasBegun, s.reply = true, s.head(http.StatusOK, contentEvents)
		close(s.begun)
	}
}

// Flush implements the execution's output.
func (s *stream) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsent != nil {
		s.flushLocked()
	}
}

func (s *stream) flushLocked() {
	if s.beginLocked(); s.socket == nil {
		s.mu.Unlock()
		<-s.attached
		s.mu.Lock()
	}
	s.sendLocked()
}

func (s *stream) sendLocked() {
	if s.unsent == nil {
		return
	}
	defer s.emptyLocked()
	if s.claim != nil && !s.finished {
		s.sent = append(s.sent, s.unsent.Bytes()...)
	}
	if s.broken {
		return
	}
	// The deadline is for one write, not the whole stream. A dead connection fails the write too.
	_ = s.conn.SetWriteDeadline(time.Now().Add(s.live.Limits.WriteTimeout))
	if _, err := s.socket.Write(s.unsent.Bytes()); err != nil {
		s.breakLocked()
	}
	s.wrote = true
}

func (s *stream) breakLocked() {
	if s.broken = true; s.claim == nil {
		s.conn.hangUp()
	}
}

// WriteTo lends the socket to the call, and keeps the stream alive until the call has ended.
func (s *stream) WriteTo(socket io.Writer) (int64, error) {
	s.mu.Lock()
	s.socket = socket
	if !s.finished {
		s.sendLocked()
	}
	s.mu.Unlock()
	close(s.attached)

	ticks := time.NewTicker(s.live.KeepAlive / 2)
	defer ticks.Stop()
	for {
		select {
		case <-s.done:
			if s.broken || !s.finished {
				return 0, errors.New("the stream was cut short") // and so its connection is
			}
			return 0, nil
		case <-ticks.C:
			s.keepAlive()
		}
	}
}

func (s *stream) keepAlive() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wrote || s.finished || s.binary {
		s.wrote = false
		return
	}
	s.encoder.KeepAlive(s.writerLocked())
	s.sendLocked()
	s.wrote = false
}

// SupportsBodyWriteTo makes fasthttp use WriteTo.
func (*stream) SupportsBodyWriteTo() bool { return true }

// Read is never called, but fasthttp asks for a reader.
func (*stream) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

// CloseWithError is fasthttp's last call, also when it never got as far as WriteTo.
func (s *stream) CloseWithError(error) error {
	s.mu.Lock()
	if s.socket == nil {
		s.socket = io.Discard
		s.breakLocked()
		close(s.attached)
	}
	s.mu.Unlock()
	<-s.done
	s.close()
	return nil
}
