package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"net/http"
	"sync/atomic"
	"time"

	"toolgate/translate"
)

// claimPoll is how often a repeat looks whether the first call has ended.
const claimPoll = 20 * time.Millisecond

// A Claim is the right to make the call for an idempotency key. Of Complete,
// Release and Abandon only the first to be called has any effect, and none has on nil.
type Claim struct {
	ledger *Ledger
	key    string
	record claimRecord
	ended  atomic.Bool
}

// A claimRecord is kept apart from its answer, so that a key whose answer was
// dropped for room is still not billed again.
type claimRecord struct {
	Owner    [writerLength + serialLength]byte // first, as the guard of its puts
	Body     [sha256.Size]byte
	Deadline int64
	State    claimState
}

type claimState byte

const (
	claimRunning claimState = iota
	claimAnswered
	claimAbandoned
)

// Claim takes a caller's idempotency key for a request whose hash is body, and
// that times out at deadline, or later by as long as it waits here. If the key is
// taken already, it returns the first call's answer instead, waiting while that
// runs; the answer must not be changed.
// The error is a [*translate.Error], or ctx's own.
func (l *Ledger) Claim(ctx context.Context, caller, key string, body [sha256.Size]byte, deadline time.Time) (*Claim, []byte, error) {
	c := &Claim{ledger: l, key: recordName("claim", caller, key)}
	c.record.Body = body
	asked := l.now()
	l.mu.Lock()
	copy(c.record.Owner[:], l.nextIDLocked())
	l.mu.Unlock()

	for tries := 0; ; {
		first, err := l.readClaim(ctx, c.key)
		switch {
		case err != nil:
		case first == nil && tries == 3: // a key that another takes and frees can look the same once
			return nil, nil, translate.Errorf(http.StatusServiceUnavailable, CodeTooManyKeys,
				"toolgate's store has no room for another Idempotency-Key until older ones expire.")
		case first == nil:
			tries++
			c.record.Deadline = deadlineOrDefault(deadline, asked) + l.now().Sub(asked).Milliseconds()
			if err = l.offer(c.put(claimRunning)); err == nil {
				err = l.Flush(ctx)
			}
		case first.Owner == c.record.Owner:
			return c, nil, nil
		case first.Body != body:
			return nil, nil, conflict(CodeConflict, "This Idempotency-Key was used with a different request.")
		case first.State == claimAnswered:
			answer, err := l.replay(ctx, first)
			return nil, answer, err
		case first.State == claimAbandoned:
			return nil, nil, conflict(CodeOutcomeUnknown,
				"The first call with this Idempotency-Key was cut off and may have been billed. Use a new key to call again.")
		default:
			if tries = 0; !pause(ctx, claimPoll) {
				err = ctx.Err()
			}
		}
		if err != nil {
			if tries > 0 {
				c.Release() // its put may yet arrive
			}
			return nil, nil, refusalUnlessDone(ctx, Unavailable("an Idempotency-Key"))
		}
	}
}

// conflict is final, since OpenAI's SDKs repeat a request that got 409.
func conflict(code, message string) *translate.Error {
	return &translate.Error{Status: http.StatusConflict, Code: code, Message: message, Final: true}
}

// readClaim returns a key's record, as abandoned if its call can no longer end.
func (l *Ledger) readClaim(ctx context.Context, key string) (*claimRecord, error) {
	now := l.now().UnixMilli()
	found, err := l.store.get(ctx, claimShelf, []string{key}, now)
	if err != nil || found[0] == nil {
		return nil, err
	}
	record := new(claimRecord)
	if _, err := binary.Decode(found[0], binary.BigEndian, record); err != nil || record.State != claimRunning {
		return record, err
	}
	alive := now < record.Deadline+grace.Milliseconds()
	if writer := string(record.Owner[:writerLength]); alive && writer != l.writer {
		if found, err = l.store.get(ctx, writerShelf, []string{writer}, now); err != nil {
			return nil, err
		}
		alive = found[0] != nil
	}
	if !alive {
		record.State = claimAbandoned
	}
	return record, nil
}

func (l *Ledger) replay(ctx context.Context, first *claimRecord) ([]byte, error) {
	found, err := l.store.get(ctx, outputShelf, []string{string(first.Owner[:])}, l.now().UnixMilli())
	switch {
	case err != nil:
		return nil, refusalUnlessDone(ctx, Unavailable("an Idempotency-Key"))
	case found[0] == nil:
		return nil, conflict(CodeOutputNotKept, "The first call with this Idempotency-Key has ended, but its answer was not kept.")
	}
	return found[0], nil
}

func (c *Claim) put(state claimState) put {
	record := c.record
	record.State = state
	value, _ := binary.Append(nil, binary.BigEndian, &record) // of fixed size, so it cannot fail
	expires := c.ledger.now().Add(OutputLifetime).UnixMilli()
	return put{Shelf: claimShelf, Key: c.key, Value: value, Expires: expires, Guard: string(record.Owner[:])}
}

func (c *Claim) end() bool { return c != nil && !c.ended.Swap(true) }

// write queues p whatever the backlog: a claim has at most two such writes.
func (c *Claim) write(p put) *attempt {
	l := c.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	l.putLocked(p)
	return l.hurryLocked()
}

// Complete stores the answer for repeats, and returns once it is durable. With
// a nil answer, or one too large to keep, repeats get output_not_kept.
// After an error the ledger goes on trying, and the key stays taken.
func (c *Claim) Complete(ctx context.Context, answer []byte) error {
	if !c.end() {
		return nil
	}
	p := c.put(claimAnswered)
	if answer != nil {
		_ = c.ledger.offer(put{Shelf: outputShelf, Key: p.Guard, Value: append([]byte{}, answer...), Expires: p.Expires}) // see above
	}
	return c.write(p).wait(ctx)
}

// Release frees the key after a failure that cost nothing.
func (c *Claim) Release() {
	if c.end() {
		c.Revoke()
	}
}

// Revoke frees the key even after [Claim.Complete], for a call that went on
// after its answer and then failed at no cost.
func (c *Claim) Revoke() {
	c.ended.Store(true)
	c.write(put{Shelf: claimShelf, Key: c.key, Guard: string(c.record.Owner[:])})
}

// Abandon makes repeats get outcome_unknown. Defer it, in case of a panic.
func (c *Claim) Abandon() {
	if c.end() {
		c.write(c.put(claimAbandoned))
	}
}
