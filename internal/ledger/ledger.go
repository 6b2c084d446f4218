package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	mathrand "math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"toolgate/translate"
)

// Memory is the location of a store that lasts as long as the process.
const Memory = "memory"

// Why a store cannot be opened, for [errors.Is].
var (
	ErrReadOnly = errors.New("cannot be written")
	ErrLocked   = errors.New("is in use by another process")
	ErrDamaged  = errors.New("is damaged, or is not a toolgate store")
	ErrNewer    = errors.New("was written by a newer toolgate")
	ErrDiskFull = errors.New("is on a full disk")
)

// The codes of the ledger's refusals.
const (
	CodeBudgetExceeded   = "budget_exceeded"
	CodeBudgetBusy       = "budget_busy"
	CodeNoCeiling        = "call_without_ceiling"
	CodeStoreUnavailable = "store_unavailable"
	CodeConflict         = "idempotency_conflict"
	CodeOutcomeUnknown   = "outcome_unknown"
	CodeOutputNotKept    = "output_not_kept"
	CodeTooManyKeys      = "too_many_idempotency_keys"
)

// Options say which store to open.
type Options struct {
	// Location is [Memory], a Redis URL or a file's path.
	Location string
	// OnHealth, if set, is told why commits begin to fail, and nil when they work again.
	OnHealth func(error)

	now    func() time.Time
	bounds bounds
}

// IsShared reports whether location names a store that replicas share.
func IsShared(location string) bool { return strings.Contains(location, "://") }

// A Ledger is safe for concurrent use.
type Ledger struct {
	store    store
	bounds   bounds
	durable  bool
	shared   bool
	writer   string // names this process in the store
	now      func() time.Time
	onHealth func(error)
	warnings []string
	socket   *socket
	opened   time.Time
	secret   atomic.Pointer[secret]
	unstored localStore

	notBefore time.Time // of the next hurried commit; only who commits uses it
	wake      chan struct{}
	stop      chan struct{}
	stopped   chan struct{}
	shutdown  func() error

	mu       sync.Mutex
	random   *mathrand.ChaCha8
	serial   int64 // numbers holds, claims and chunks of traces
	open     []*Reservation
	waiters  []*waiter
	accounts map[accountKey]*account
	balances map[string]int64 // the store's, as of the last commit
	rows     rows
	pending  *draft
	sending  *draft // being committed, or failed and to be sent again
	closed   bool
}

// Open opens a store and books the reservations that a crash left in it.
// A Redis that cannot be reached is a warning, not an error.
func Open(ctx context.Context, o Options) (*Ledger, error) {
	l := newLedger(o)
	var err error
	switch {
	case o.Location == Memory:
		l.store = &localStore{db: newMemoryDB(), bounds: l.bounds}
		err = l.recover(ctx)
	case IsShared(o.Location):
		err = l.openRedis(ctx, o.Location)
	default:
		err = l.openFile(ctx, o.Location)
	}
	if err != nil {
		if l.store != nil {
			_ = l.store.close() // err says more
		}
		return nil, err
	}
	go l.commitLoop()
	return l, nil
}

func newLedger(o Options) *Ledger {
	var seed [32]byte
	_, _ = rand.Read(seed[:]) // never fails
	l := &Ledger{
		bounds:   o.bounds,
		durable:  o.Location != Memory,
		shared:   IsShared(o.Location),
		writer:   fmt.Sprintf("%011x%s", time.Now().UnixMilli(), rand.Text()[:writerLength-11]),
		now:      o.now,
		onHealth: o.OnHealth,
		wake:     make(chan struct{}, 1),
		stop:     make(chan struct{}),
		stopped:  make(chan struct{}),
		random:   mathrand.NewChaCha8(seed),
		accounts: map[accountKey]*account{},
		unstored: localStore{db: newMemoryDB(), bounds: bounds{outputShelf: unstoredSize}},
	}
	l.pending = l.newDraft(1)
	l.shutdown = sync.OnceValue(l.close)
	if l.now == nil {
		l.now = time.Now
	}
	l.opened = l.now()
	l.secret.Store(&secret{text: rand.Text()})
	if l.bounds == nil {
		l.bounds = memoryBounds()
		if l.durable {
			l.bounds = durableBounds()
		}
	}
	return l
}

// recover books every hold in a store that no other process can be using.
func (l *Ledger) recover(ctx context.Context) error {
	if err := l.forfeitOverdue(ctx, math.MaxInt64); err != nil {
		return err
	}
	return l.commit(ctx, false)
}

// Shared reports whether other processes see the same store.
func (l *Ledger) Shared() bool { return l.shared }

func (l *Ledger) inFile() bool { return l.durable && !l.shared }

// Outlived reports whether a call that began at that time has certainly died
// with an earlier process. Where replicas share the store, nobody can tell.
func (l *Ledger) Outlived(began time.Time) bool {
	return !l.shared && began.UnixMilli() < l.opened.UnixMilli()
}

// Warnings returns what the operator should be told at start-up.
func (l *Ledger) Warnings() []string { return l.warnings }

// Close books the reservations still open as unknown bills, writes what is
// pending, and closes the store.
func (l *Ledger) Close() error { return l.shutdown() }

func (l *Ledger) close() error {
	l.socket.close()
	close(l.stop)
	<-l.stopped

	l.mu.Lock()
	l.closed = true
	l.admitWaitersLocked()
	l.expireLocked(math.MaxInt64)
	l.mu.Unlock()
	err := l.commit(context.Background(), false)

	l.mu.Lock()
	l.pending.attempt.finish(errClosed)
	l.mu.Unlock()
	return cmp.Or(err, l.store.close())
}

var errClosed = errors.New("the store is closed")

const (
	writerLength = 20
	serialLength = 12
)

// nextIDLocked returns an id that sorts after those before it, also across restarts.
func (l *Ledger) nextIDLocked() string {
	l.serial++
	return fmt.Sprintf("%s%0*x", l.writer, serialLength, l.serial)
}

// Unavailable returns the refusal of a call that needs the store. The cause goes to OnHealth alone.
func Unavailable(need string) *translate.Error {
	err := translate.Errorf(http.StatusServiceUnavailable, CodeStoreUnavailable, "toolgate's store is unavailable, and %s needs it.", need)
	err.RetryAfter = time.Second
	return err
}
