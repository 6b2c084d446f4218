package proxy

import (
	"strconv"
	"time"

	"toolgate/translate/span"
)

// An outflow is a reply that is sent while its handler still runs.
//
// fasthttp would send a streamed body only after the handler has returned, which
// costs each stream a second goroutine and a buffer for life. So the handler writes
// to the connection itself, and the reply that fasthttp adds is dropped.
type outflow struct {
	started bool // the head has been sent
	whole   bool // and so has the end
}

// flow sends more of the reply's body in one write, after the head if that is still due.
func (x *exchange) flow(data []byte, last bool) error {
	packet := span.BorrowWriter()
	defer packet.Return()
	chunked := x.Request.Header.IsHTTP11() // in HTTP/1.0 the body ends with the connection
	if !x.outflow.started {
		x.outflow.started = true
		packet.Literal(span.View(x.flowHead(chunked)))
	}
	if !chunked {
		packet.Literal(span.View(data))
	} else if len(data) > 0 { // an empty chunk is the end
		var digits [16]byte
		size := strconv.AppendInt(digits[:0], int64(len(data)), 16)
		packet.Literal(string(size)).Literal("\r\n").Literal(span.View(data)).Literal("\r\n")
	}
	if chunked && last {
		packet.Literal("0\r\n\r\n")
	}
	// The deadline is for one write, not the whole reply. A dead connection fails the write too.
	conn := x.conn()
	_ = conn.SetWriteDeadline(time.Now().Add(x.live.Limits.WriteTimeout))
	_, err := conn.Write(packet.Bytes())
	x.outflow.whole = last && err == nil
	return err
}

func (x *exchange) flowHead(chunked bool) []byte {
	header := &x.Response.Header
	if chunked {
		header.SetContentLength(chunkedLength)
	} else {
		header.SetContentLength(identityLength)
	}
	if !chunked || x.Request.Header.ConnectionClose() || x.server.draining.Load() {
		header.SetConnectionClose()
	}
	return header.Header()
}

// endFlow hands the connection back to fasthttp. Only by closing it can a reply be cut short.
func (x *exchange) endFlow() {
	closes := !x.outflow.whole || x.Response.ConnectionClose()
	if x.Response.Reset(); closes {
		x.SetConnectionClose()
	}
	x.conn().answered = true // what is left is a short head, and so one write
}
