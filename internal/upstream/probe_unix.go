//go:build unix

package upstream

import (
	"net"
	"syscall"
)

// idleAndOpen reports whether a pooled connection can take a request. After a
// write it would be too late to ask: a connection that was closed while idle looks
// just like one whose server read the request, billed it and hung up.
func idleAndOpen(conn net.Conn) bool {
	if secured, ok := conn.(interface{ NetConn() net.Conn }); ok {
		conn = secured.NetConn()
	}
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return true
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	var quiet bool
	err = raw.Control(func(fd uintptr) {
		// Go's sockets do not block. Anything to read here is an end or a stray byte.
		var one [1]byte
		_, err := syscall.Read(int(fd), one[:])
		quiet = err == syscall.EAGAIN //nolint:errorlint // a bare errno
	})
	return err == nil && quiet
}
