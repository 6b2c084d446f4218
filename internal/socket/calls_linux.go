//go:build !race

package socket

import (
	"syscall"
	"unsafe"
)

// Go's sockets never block, yet net.Conn tells the scheduler that each call
// might. In a process that was idle, that wakes the monitor thread, which then
// polls for a while. A proxy is idle between any two tokens of a stream, and
// those wake-ups cost more than the tokens. A raw call wakes nobody.

func read(fd uintptr, p []byte) (int, error)  { return call(syscall.SYS_READ, fd, p) }
func write(fd uintptr, p []byte) (int, error) { return call(syscall.SYS_WRITE, fd, p) }

func call(number, fd uintptr, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(number, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
