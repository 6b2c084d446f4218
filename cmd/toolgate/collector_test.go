package main

import "testing"

func TestHeapGetsAnAllowanceOrATenth(t *testing.T) {
	for live, want := range map[uint64]int{0: 100, 6 << 20: 100, 12 << 20: 100, 24 << 20: 50, 120 << 20: 10, 1 << 40: 10} {
		if got := gcPercent(live); got != want {
			t.Errorf("with %d MiB live: GOGC=%d, want %d", live>>20, got, want)
		}
	}
}
