// Package redistest runs a real Redis for a test.
package redistest

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// A Server is a redis-server on loopback that syncs every write to a folder of its own.
type Server struct {
	// Addr is its host and port, and URL names it as a store.
	Addr, URL string

	t       testing.TB
	args    []string
	process *exec.Cmd
}

// Start runs a server until the test ends; args override its settings. Without
// redis-server on PATH the test is skipped, or fails if TOOLGATE_REQUIRE_REDIS is set.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil {
		if os.Getenv("TOOLGATE_REQUIRE_REDIS") != "" {
			t.Fatal("TOOLGATE_REQUIRE_REDIS is set, but redis-server is not on PATH")
		}
		t.Skip("redis-server is not on PATH")
	}
	s, folder := &Server{t: t}, t.TempDir()
	t.Cleanup(s.Kill)
	var log string
	for range 3 { // another test may take the port first
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		s.Addr = listener.Addr().String()
		s.URL = "redis://" + s.Addr
		_ = listener.Close()
		_, port, _ := net.SplitHostPort(s.Addr)
		s.args = append([]string{
			"--bind", "127.0.0.1", "--port", port, "--dir", folder,
			"--save", "", "--appendonly", "yes", "--appendfsync", "always",
		}, args...)
		if log = s.run(); s.process != nil {
			return s
		}
	}
	t.Fatalf("redis-server did not start:\n%s", log)
	return nil
}

// Kill ends the server as a crash would.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		s.process = nil
	}
}

// Restart kills the server if it runs, and starts it at the same address with what it had persisted.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	if log := s.run(); s.process == nil {
		s.t.Fatalf("redis-server did not restart:\n%s", log)
	}
}

// run returns the server's log once it is ready, or has failed and left s.process nil.
func (s *Server) run() string {
	process := exec.Command("redis-server", s.args...)
	output, err := process.StdoutPipe()
	if err == nil {
		process.Stderr = process.Stdout
		err = process.Start()
	}
	if err != nil {
		return err.Error()
	}
	s.process = process
	defer time.AfterFunc(30*time.Second, func() { _ = process.Process.Kill() }).Stop()
	var log strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		log.WriteString(lines.Text() + "\n")
		if strings.Contains(lines.Text(), "Ready to accept connections") {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return log.String()
		}
	}
	s.Kill()
	return log.String()
}
