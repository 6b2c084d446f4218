package ledger

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A Kind is a sort of blob. Each has its own bound on size, past which the
// blobs nearest to expiry are dropped.
type Kind shelf

// The kinds of blob.
const (
	Output     = Kind(outputShelf)   // what an execute call gave
	Response   = Kind(responseShelf) // a stored response
	RoundState = Kind(roundShelf)    // what a provider wants back in the next round
)

// OutputLifetime is how long outputs and idempotency keys are kept.
const OutputLifetime = 24 * time.Hour

// ErrTooLarge is the error for a blob that would not fit even alone.
var ErrTooLarge = errors.New("too large for the store")

// recordName gives records of any id one size, and keeps callers apart.
func recordName(scope, caller, id string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d/%s%s", scope, len(caller), caller, id))
	return string(sum[:24])
}

// Put keeps a blob for ttl, in place of any before it. It does not wait for the
// store: this process can read the blob at once, and others after [Ledger.Flush].
func (l *Ledger) Put(kind Kind, caller, id string, blob []byte, ttl time.Duration) error {
	return l.offer(put{
		Shelf: shelf(kind), Key: recordName("blob", caller, id),
		Value: append([]byte{}, blob...), Expires: l.now().Add(ttl).UnixMilli(),
	})
}

// Delete removes a blob, as [Ledger.Put] writes one.
func (l *Ledger) Delete(kind Kind, caller, id string) error {
	return l.offer(put{Shelf: shelf(kind), Key: recordName("blob", caller, id)})
}

// offer adds p to the next commit, if there is room for it.
func (l *Ledger) offer(p put) error {
	if recordSize(p.Key, p.Value) > l.bounds[p.Shelf] {
		return ErrTooLarge
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.backloggedLocked() {
		return errBacklog
	}
	l.putLocked(p)
	if l.shared {
		l.hurryLocked() // the caller's next request may go to another replica
	}
	return nil
}

// Get returns the caller's blob for each id, or nil, in one round trip.
// The blobs must not be changed. The error is a [*translate.Error], or ctx's own.
func (l *Ledger) Get(ctx context.Context, kind Kind, caller string, ids ...string) ([][]byte, error) {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = recordName("blob", caller, id)
	}
	now := l.now().UnixMilli()
	blobs, missing := l.unsentRecords(shelf(kind), keys, now)
	if len(missing) == 0 {
		return blobs, nil
	}
	for i, place := range missing {
		keys[i] = keys[place]
	}
	stored, err := l.store.get(ctx, shelf(kind), keys[:len(missing)], now)
	if err != nil {
		return nil, refusalUnlessDone(ctx, Unavailable("reading what an earlier call left"))
	}
	for i, place := range missing {
		blobs[place] = stored[i]
	}
	return blobs, nil
}

// unsentRecords returns the records on their way to the store, and the places of the other keys.
func (l *Ledger) unsentRecords(s shelf, keys []string, now int64) (records [][]byte, missing []int) {
	records = make([][]byte, len(keys))
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, key := range keys {
		d := l.pending
		place, ok := d.latest[recordKey{s, key}]
		if !ok && l.sending != nil {
			d = l.sending
			place, ok = d.latest[recordKey{s, key}]
		}
		if !ok {
			missing = append(missing, i)
		} else if p := &d.Puts[place]; p.Expires > now {
			records[i] = p.Value
		}
	}
	return records, missing
}

// MaxShapeLength is the most bytes in a shape.
const MaxShapeLength = 16 << 10

// AddShape adds to the set of traffic shapes, without waiting for the store.
// A full set drops the shapes that were added longest ago.
func (l *Ledger) AddShape(shape string) error {
	if len(shape) > MaxShapeLength {
		return ErrTooLarge
	}
	return l.offer(put{
		Shelf: shapeShelf, Key: recordName("shape", "", shape),
		Value: append([]byte{}, shape...), Expires: l.now().AddDate(100, 0, 0).UnixMilli(),
	})
}

// shapes returns the stored shapes, sorted.
func (l *Ledger) shapes(ctx context.Context) ([]string, error) {
	now := l.now()
	keys, err := l.store.keys(ctx, shapeShelf, 0, now.AddDate(200, 0, 0).UnixMilli(), l.bounds[shapeShelf]/recordOverhead)
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	records, err := l.store.get(ctx, shapeShelf, keys, now.UnixMilli())
	var shapes []string
	for _, record := range records {
		if record != nil {
			shapes = append(shapes, string(record))
		}
	}
	slices.Sort(shapes)
	return shapes, err
}
