//go:build !unix

package socket

import "net"

// Wrap returns c.
func Wrap(c net.Conn) net.Conn { return c }

// IdleAndOpen cannot look at the socket here, so no connection is used twice.
func IdleAndOpen(net.Conn) bool { return false }
