package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	// maxSocketPath is what macOS allows; Linux allows four bytes more.
	maxSocketPath = 103
	socketTimeout = 30 * time.Second
)

// A socket gives reports to other processes, which cannot open a file that is in use.
type socket struct {
	path     string
	listener *net.UnixListener
	stop     context.CancelFunc
	serving  sync.WaitGroup
}

func socketPath(file string) string {
	folder, name := filepath.Split(file)
	if len(name) > 48 {
		name = fmt.Sprintf("%.12x", sha256.Sum256([]byte(name)))
	}
	return folder + name + ".sock"
}

// withAddress calls use with a name for path that fits in a socket's address.
func withAddress(path string, use func(address string) error) error {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	temporary, err := os.MkdirTemp("/tmp", "toolgate") // TMPDIR may itself be too long
	if err != nil {
		return err
	}
	defer os.RemoveAll(temporary) //nolint:errcheck // it holds only a link
	link := filepath.Join(temporary, "store")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}

// listen may replace a socket that is there, since this process has the file's lock.
func (l *Ledger) listen(file string) error {
	s := &socket{path: socketPath(file)}
	if info, err := os.Lstat(s.path); err == nil && info.Mode().Type() == os.ModeSocket {
		_ = os.Remove(s.path) // if it stays, listening fails
	}
	err := withAddress(s.path, func(address string) (err error) {
		s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address})
		return err
	})
	if err != nil {
		return err
	}
	s.listener.SetUnlinkOnClose(false)
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	if err := os.Chmod(s.path, 0o600); err != nil {
		s.close()
		return err
	}
	s.serving.Go(func() {
		for {
			if conn, err := s.listener.Accept(); err == nil {
				s.serving.Go(func() { l.answer(ctx, conn) })
			} else if !pause(ctx, commitInterval) { // closed, or out of descriptors for now
				return
			}
		}
	})
	l.socket = s
	return nil
}

func (s *socket) close() {
	if s != nil {
		s.stop()
		_, _ = s.listener.Close(), os.Remove(s.path) // the next start replaces what stays
		s.serving.Wait()
	}
}

// converse gives conn a time limit, and closes it at the end of the returned context.
func converse(ctx context.Context, conn net.Conn) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, socketTimeout)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return ctx, cancel
}

func (l *Ledger) answer(ctx context.Context, conn net.Conn) {
	ctx, hangUp := converse(ctx, conn)
	defer hangUp()
	var q Query
	if gob.NewDecoder(conn).Decode(&q) != nil {
		return
	}
	if report, err := l.Report(ctx, q); err == nil {
		_ = gob.NewEncoder(conn).Encode(report) // the asker sees that no report came
	}
}

func askSocket(ctx context.Context, file string, q Query) (*Report, error) {
	report := &Report{Spend: []Spend{}, Budgets: []BudgetState{}}
	return report, withAddress(socketPath(file), func(address string) error {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", address)
		if err != nil {
			return err
		}
		_, hangUp := converse(ctx, conn)
		defer hangUp()
		if err := gob.NewEncoder(conn).Encode(q); err != nil {
			return err
		}
		return gob.NewDecoder(conn).Decode(report)
	})
}
