//go:build !linux || race

package socket

import (
	"io"
	"net"
)

// NoticeHangUp calls gone when the peer ends c, which is from [Wrap] and may have TLS on top.
// From now on c must be read through reads, and stop must be called when c is closed.
func NoticeHangUp(c net.Conn, gone func()) (reads net.Conn, stop func(), err error) {
	reads, feed := net.Pipe()
	go func() {
		_, _ = io.Copy(feed, c) // however it ends, nothing more will come
		gone()
		_ = feed.Close()
	}()
	return reads, func() { _ = reads.Close() }, nil
}
