package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const anyPort = "127.0.0.1:0"

// A process is measured through Linux's own accounts. The zero value is none, and measures as nothing.
type process struct {
	pid   int
	ready time.Duration // from its start until it answered
	idle  footprint     // then
}

// cpu returns the time that all threads of the process have run.
func (p process) cpu() (time.Duration, error) {
	if p.pid == 0 {
		return 0, nil
	}
	var t unix.Timespec
	clock := ^p.pid<<3 | 2 // as clock_getcpuclockid(3) makes it
	if err := unix.ClockGettime(int32(clock), &t); err != nil {
		return 0, fmt.Errorf("reading the CPU time of process %d: %w", p.pid, err)
	}
	return time.Duration(t.Nano()), nil
}

// A footprint is the bytes of a process in memory. All but private are pages of its program's file.
type footprint struct{ resident, private int64 }

func (p process) resident() int64 { return p.footprint().resident }

// footprint is zero once the process is gone.
func (p process) footprint() footprint {
	var size, pages, shared int64
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.pid))
	_, _ = fmt.Sscan(string(statm), &size, &pages, &shared)
	page := int64(os.Getpagesize())
	return footprint{pages * page, (pages - shared) * page}
}

// watchMemory samples until peak is called. The kernel's own high-water mark would hold a peer's earlier workloads.
func (p process) watchMemory() (peak func() int64) {
	result := make(chan int64)
	go func() {
		for most := int64(0); ; {
			most = max(most, p.resident())
			select {
			case result <- most:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	return func() int64 { return max(<-result, p.resident()) }
}

// A sandbox is the folder and the processes of one workload.
type sandbox struct {
	dir     string
	started []*exec.Cmd
}

// start runs a command until the sandbox closes, and waits until it is ready. The command sees none of the user's keys,
// proxies or files: of the environment it gets only the Go runtime's settings.
func (s *sandbox) start(ctx context.Context, ready func() bool, command ...string) (process, error) {
	log, err := os.CreateTemp(s.dir, "log")
	if err != nil {
		return process{}, err
	}
	defer log.Close() //nolint:errcheck // the child has its own descriptor
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains([]string{"GOGC", "GOMAXPROCS", "GOMEMLIMIT", "GODEBUG"}, name)
	})
	cmd.Env = append(cmd.Env, "HOME="+s.dir, "SSL_CERT_FILE="+s.certificateFile())
	begun := time.Now()
	if err := cmd.Start(); err != nil {
		return process{}, err
	}
	s.started = append(s.started, cmd)
	p := process{pid: cmd.Process.Pid}
	for !ready() {
		if time.Since(begun) > 10*time.Second || ctx.Err() != nil {
			output, _ := os.ReadFile(log.Name())
			return p, fmt.Errorf("%s did not become ready: %.2000s", filepath.Base(command[0]), output)
		}
		time.Sleep(time.Millisecond)
	}
	p.ready, p.idle = time.Since(begun), p.footprint()
	return p, nil
}

func (s *sandbox) certificateFile() string { return filepath.Join(s.dir, "upstream.pem") }

func (s *sandbox) close() {
	for _, cmd := range slices.Backward(s.started) {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // reports the kill
	}
}

func healthy(address string) func() bool {
	client := http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	return func() bool {
		response, err := client.Get("http://" + address + "/healthz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
}

func listening(address string) func() bool {
	return func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}
}

// freeAddresses returns n different loopback addresses that nothing listens on.
func freeAddresses(n int) ([]string, error) {
	var addresses []string
	for range n {
		listener, err := net.Listen("tcp", anyPort)
		if err != nil {
			return nil, err
		}
		defer listener.Close() //nolint:errcheck // it only holds the port until all are chosen
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

func build(ctx context.Context, dir, pkg string) (string, error) {
	binary := filepath.Join(dir, filepath.Base(pkg))
	cmd := exec.CommandContext(ctx, "go", "build", "-o", binary, pkg)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0") // as it is shipped
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	return binary, nil
}
