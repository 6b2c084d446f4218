//go:build !unix

package upstream

import "net"

// idleAndOpen cannot look at the socket here, so no connection is used twice.
func idleAndOpen(net.Conn) bool { return false }
