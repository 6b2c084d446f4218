// Package allocations guards how often code allocates, which unlike its time is the same on every machine.
package allocations

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
)

// AtMost fails the test if work, once it is warm, allocates more than most times on average.
func AtMost(t *testing.T, what string, most int, work func()) {
	t.Helper()
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector allocates, and makes a sync.Pool drop values at random")
	}
	if n := testing.AllocsPerRun(500, work); int(n) > most {
		t.Errorf("%s takes %v allocations, want at most %d", what, n, most)
	}
}

// OnARM returns more where sonic uses the decoder that it has for arm64, which allocates for each document, and otherwise 0.
func OnARM(more int) int {
	if runtime.GOARCH == "amd64" && os.Getenv("SONIC_USE_OPTDEC") != "1" {
		return 0
	}
	return more
}
