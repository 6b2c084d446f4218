package run

import (
	"iter"
	"sync"
	"time"

	"toolgate/policy"
)

const (
	failuresToPassOver = 3
	passOverFor        = 30 * time.Second
	// mostWatched bounds memory where callers choose the model.
	mostWatched = 1000
)

// Health remembers which models keep failing, so that calls with a fallback
// need not wait for them. It goes by provider and model, as rate limits and
// overloads do. The zero Health is ready to use.
type Health struct {
	mu      sync.Mutex
	failing map[string]streak
}

type streak struct {
	failures int
	last     time.Time
}

func (h *Health) record(model string, failed bool, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !failed {
		delete(h.failing, model)
		return
	}
	if h.failing == nil || len(h.failing) > mostWatched {
		h.failing = make(map[string]streak)
	}
	h.failing[model] = streak{h.failing[model].failures + 1, now}
}

// passedOver reports whether model should wait its turn. When its time is up,
// one call gets to try it while the others go on passing over.
func (h *Health) passedOver(model string, now time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.failing[model]
	if s.failures < failuresToPassOver {
		return false
	}
	if now.Sub(s.last) < passOverFor {
		return true
	}
	h.failing[model] = streak{s.failures, now}
	return false
}

// order yields x's targets, numbered, with those that keep failing last.
func (h *Health) order(x *Execution) iter.Seq2[int, *policy.Target] {
	return func(yield func(int, *policy.Target) bool) {
		targets := x.Operation.Targets
		var last []*policy.Target
		n := 0
		for i := range targets {
			target := &targets[i]
			if i == 0 {
				target = &x.First
			}
			if len(targets) > 1 && h.passedOver(target.Model.ID, time.Now()) {
				last = append(last, target)
				continue
			}
			if !yield(n, target) {
				return
			}
			n++
		}
		for i, target := range last {
			if !yield(n+i, target) {
				return
			}
		}
	}
}
