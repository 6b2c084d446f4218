package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// gcPercent is the GOGC for a heap of which live bytes are in use.
//
// Go's default lets any heap double. But toolgate's grows with the calls that are
// open, which make little garbage, and a sidecar's memory is paid for at its peak.
// So it gets a fixed allowance, or a tenth of its size if that is more.
//
// It is never above Go's own 100: under load a setting can stay a cycle too long,
// and a heap that has just grown would overshoot.
func gcPercent(live uint64) int {
	const allowance, least, most, step = 12 << 20, 10, 100, 5
	return int(min(max(100*allowance/max(live, 1), least), most) / step * step)
}

// paceCollector applies gcPercent after each collection, for good. current is what it last set.
func paceCollector(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := gcPercent(live[0].Value.Uint64())
	if percent != current { // since setting it stops the world
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*byte), paceCollector, percent) // a pointer, to keep clear of the tiny allocator
}
