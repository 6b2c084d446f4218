package ledger

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// TraceLifetime is how long a trace is kept, room permitting.
const TraceLifetime = 7 * 24 * time.Hour

// An id is a prefix and, in hex, the second in which it was made and 128 random bits.
// Traces are stored in chunks that expire by that second, which is how they are found.
const (
	idPrefix  = "exec_"
	idLength  = len(idPrefix) + 2*(4+16)
	chunkSize = 32<<10 - 256 // with its key, whole pages of the file

	largestTrace = mib / 4
)

// NewID returns an id for an execution that nobody can guess.
func (l *Ledger) NewID() string {
	var raw [4 + 16]byte
	binary.BigEndian.PutUint32(raw[:], uint32(l.now().Unix()))
	l.mu.Lock()
	binary.BigEndian.PutUint64(raw[4:], l.random.Uint64())
	binary.BigEndian.PutUint64(raw[12:], l.random.Uint64())
	l.mu.Unlock()
	return string(hex.AppendEncode(append(make([]byte, 0, idLength), idPrefix...), raw[:]))
}

func traceExpiry(id string) (expires int64, ok bool) {
	if len(id) != idLength || !strings.HasPrefix(id, idPrefix) {
		return 0, false
	}
	second, err := strconv.ParseUint(id[len(idPrefix):][:8], 16, 32)
	return int64(second)*1000 + TraceLifetime.Milliseconds(), err == nil
}

// PutTrace keeps the trace of an execution whose id came from [Ledger.NewID],
// in place of any before it. It never waits: a store that is down loses traces.
// One so large that it would push out hundreds of others is not kept.
func (l *Ledger) PutTrace(caller, id string, trace []byte) {
	expires, ok := traceExpiry(id)
	size := idLength + len(caller) + len(trace) + 8
	l.mu.Lock()
	defer l.mu.Unlock()
	if !ok || size > largestTrace || l.backloggedLocked() {
		return
	}
	d := l.pending
	place, begun := d.chunks[expires]
	if !begun || len(d.Puts[place].Value)+size > chunkSize {
		p := put{Shelf: traceShelf, Key: l.nextIDLocked(), Expires: expires}
		if begun {
			p.Value = make([]byte, 0, chunkSize) // traffic is heavy enough to fill it
		}
		place = len(d.Puts)
		d.chunks[expires], d.Puts = place, append(d.Puts, p)
	}
	chunk := append(d.Puts[place].Value, id...)
	chunk = binary.BigEndian.AppendUint32(chunk, uint32(len(caller)))
	chunk = binary.BigEndian.AppendUint32(chunk, uint32(len(trace)))
	d.Puts[place].Value = append(append(chunk, caller...), trace...)
	l.grewLocked(size)
}

type traceEntry struct{ id, caller, trace []byte }

// entriesOf returns a chunk's traces, the last written first.
func entriesOf(chunk []byte) (entries []traceEntry) {
	for len(chunk) >= idLength+8 {
		id, rest := chunk[:idLength], chunk[idLength+8:]
		caller := int(binary.BigEndian.Uint32(chunk[idLength:]))
		end := caller + int(binary.BigEndian.Uint32(chunk[idLength+4:]))
		if end > len(rest) {
			break
		}
		entries, chunk = append(entries, traceEntry{id, rest[:caller], rest[caller:end]}), rest[end:]
	}
	slices.Reverse(entries)
	return entries
}

// traces yields the traces that expire in [from, to]: those still on their way
// to the store, and then those in its newest chunks.
func (l *Ledger) traces(ctx context.Context, from, to int64, chunks int, failure *error) iter.Seq[traceEntry] {
	return func(yield func(traceEntry) bool) {
		now := l.now().UnixMilli()
		from = max(from, now+1)
		yieldAll := func(chunks [][]byte) bool {
			for _, chunk := range chunks {
				for _, entry := range entriesOf(chunk) {
					if !yield(entry) {
						return false
					}
				}
			}
			return true
		}
		if !yieldAll(l.unsentChunks(from, to)) {
			return
		}
		var keys []string
		keys, *failure = l.store.keys(ctx, traceShelf, from, to, chunks)
		for page := range slices.Chunk(keys, 16) {
			var stored [][]byte
			if stored, *failure = l.store.get(ctx, traceShelf, page, now); *failure != nil || !yieldAll(stored) {
				return
			}
		}
	}
}

// unsentChunks needs no copies, since a chunk is only ever appended to.
func (l *Ledger) unsentChunks(from, to int64) (chunks [][]byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, d := range []*draft{l.pending, l.sending} {
		if d == nil {
			continue
		}
		for _, p := range slices.Backward(d.Puts) {
			if p.Shelf == traceShelf && from <= p.Expires && p.Expires <= to {
				chunks = append(chunks, p.Value)
			}
		}
	}
	return chunks
}

// Trace returns the trace of an execution that caller made, or nil.
// An empty caller stands for the operator, who may read any.
// The error is a [*translate.Error], or ctx's own.
func (l *Ledger) Trace(ctx context.Context, caller, id string) ([]byte, error) {
	expires, ok := traceExpiry(id)
	if !ok {
		return nil, nil
	}
	for again := l.shared; ; again = false {
		var err error
		for entry := range l.traces(ctx, expires, expires, math.MaxInt32, &err) {
			if string(entry.id) == id && (caller == "" || string(entry.caller) == caller) {
				return bytes.Clone(entry.trace), nil
			}
		}
		if err == nil && !again {
			return nil, nil
		}
		// The call may have just ended on a replica that has yet to commit.
		if err != nil || !pause(ctx, 3*commitInterval) {
			return nil, refusalUnlessDone(ctx, Unavailable("reading an execution"))
		}
	}
}

// RecentTraces returns the traces of the latest n executions of all callers, the newest first.
func (l *Ledger) RecentTraces(ctx context.Context, n int) (traces [][]byte, err error) {
	seen := map[string]bool{}
	const writesPerExecution = 2 // running, then ended
	for entry := range l.traces(ctx, 0, math.MaxInt64, writesPerExecution*n, &err) {
		if len(traces) >= n {
			break
		}
		if !seen[string(entry.id)] {
			seen[string(entry.id)] = true
			traces = append(traces, bytes.Clone(entry.trace))
		}
	}
	return traces, err
}

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
