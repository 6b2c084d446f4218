package ledger

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"
)

const (
	// commitInterval is the longest that a write waits, and so what a crash can lose.
	commitInterval = 100 * time.Millisecond
	// sweepInterval is how often deadlines are checked, and other replicas' spend is read when idle.
	sweepInterval = time.Second
	// idleInterval is how often a store with no traffic is cleared of expired records.
	idleInterval = time.Minute
	// grace gives a call that timed out the time to settle for itself.
	grace = 30 * time.Second
	// lease is how long a replica may be silent before it is taken for dead.
	lease = 20 * time.Second

	// A file's commit costs far more CPU than a call. After one that a crowd shared, the next
	// starts no sooner than crowdInterval later, and so is shared by more.
	crowd         = 8
	crowdInterval = 2 * time.Millisecond

	// backlogSize bounds what waits for a store that is down.
	backlogSize = 16 * mib
)

// A draft is a batch with what the ledger needs to gather it and to hear its outcome.
type draft struct {
	batch
	putIndex
	attempt  *attempt
	whole    bool           // Puts must go with it
	reserved []*Reservation // one for each of Opened
}

// A putIndex describes a draft's Puts.
type putIndex struct {
	size   int
	latest map[recordKey]int // the place of each record's last value
	chunks map[int64]int     // the place of each second's last chunk of traces
}

type recordKey struct {
	shelf shelf
	key   string
}

// An attempt is one try at committing a draft.
type attempt struct {
	done chan struct{}
	err  error
}

func newAttempt() *attempt { return &attempt{done: make(chan struct{})} }

func (a *attempt) finish(err error) {
	a.err = err
	close(a.done)
}

func (a *attempt) wait(ctx context.Context) error {
	select {
	case <-a.done:
		return a.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *Ledger) newDraft(number int64) *draft {
	return &draft{
		batch:    batch{Writer: l.writer, Number: number},
		putIndex: putIndex{latest: map[recordKey]int{}, chunks: map[int64]int{}},
		attempt:  newAttempt(),
	}
}

var errBacklog = errors.New("the store is not keeping up")

// putLocked adds p to the next commit, and takes over its value.
func (l *Ledger) putLocked(p put) {
	d := l.pending
	d.latest[recordKey{p.Shelf, p.Key}] = len(d.Puts)
	d.Puts = append(d.Puts, p)
	l.grewLocked(recordSize(p.Key, p.Value))
}

// grewLocked starts a commit early once enough is pending.
func (l *Ledger) grewLocked(bytes int) {
	enough := mib / 2
	if l.inFile() {
		enough = 4 * mib // a file rewrites the records beside those that a commit adds
	}
	before := l.pending.size
	if l.pending.size += bytes; before < enough && l.pending.size >= enough {
		l.hurryLocked()
	}
}

func (l *Ledger) backloggedLocked() bool { return l.closed || l.pending.size > backlogSize }

// hurryLocked starts a commit of all that is pending.
func (l *Ledger) hurryLocked() *attempt {
	l.pending.whole = true
	return l.hurryBooksLocked()
}

// hurryBooksLocked starts a commit of the holds and bookings. Records can wait for
// the next tick: strict budgets commit hundreds of times a second, and each shelf adds pages.
func (l *Ledger) hurryBooksLocked() *attempt {
	select {
	case l.wake <- struct{}{}:
	default:
	}
	return l.pending.attempt
}

// Flush returns once all that was written before it is in the store.
func (l *Ledger) Flush(ctx context.Context) error {
	l.mu.Lock()
	a := l.hurryLocked()
	l.mu.Unlock()
	return a.wait(ctx)
}

// commitLoop alone commits, so batches reach the store in order.
func (l *Ledger) commitLoop() {
	defer close(l.stopped)
	ctx := context.Background()
	ticker := time.NewTicker(commitInterval)
	defer ticker.Stop()
	swept, committed, healthy := l.now(), l.now(), true
	for {
		due, hurried := false, false
		select {
		case <-l.stop:
			return
		case <-l.wake:
			time.Sleep(time.Until(l.notBefore))
			runtime.Gosched() // calls that are ready to run can still join this commit
			select {
			case <-ticker.C:
				due = true
			default:
				due, hurried = true, true
			}
		case <-ticker.C:
		}
		now := l.now()
		if now.Sub(swept).Abs() >= sweepInterval {
			l.sweep(ctx, now, healthy)
			swept, due = now, due || l.shared || now.Sub(committed) >= idleInterval
		}
		if !due && !l.hasWork() {
			continue
		}
		err := l.commit(ctx, hurried)
		if healthy != (err == nil) && l.onHealth != nil {
			l.onHealth(err)
		}
		committed, healthy = now, err == nil
	}
}

func (l *Ledger) hasWork() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := l.pending
	return l.sending != nil || len(d.Puts)+len(d.Closed)+len(d.Added)+len(d.Retired)+len(l.rows.changed)+len(l.waiters) > 0 ||
		slices.ContainsFunc(l.open, func(r *Reservation) bool { return r.id == "" })
}

// sweep books what has outlived its deadline, and forgets periods that are over.
func (l *Ledger) sweep(ctx context.Context, now time.Time, healthy bool) {
	cutoff := now.Add(-grace).UnixMilli()
	l.mu.Lock()
	l.expireLocked(cutoff)
	if healthy {
		l.retireLocked(dateOf(now))
	}
	l.mu.Unlock()
	_ = l.shelveUnstored(now) // memory cannot fail
	if l.shared && healthy {
		_ = l.forfeitOverdue(ctx, cutoff) // the commit that follows reports a store that is down
	}
}

func (l *Ledger) forfeitOverdue(ctx context.Context, at int64) error {
	holds, err := l.store.overdue(ctx, at)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, h := range holds {
		l.pending.Closed = append(l.pending.Closed, h.forfeit())
	}
	return err
}

// commit sends what is pending or, if hurried, what it was hurried for. A batch
// that failed goes first, unchanged, since the store may have applied it.
func (l *Ledger) commit(ctx context.Context, hurried bool) error {
	if l.sending != nil {
		if err := l.send(ctx); err != nil {
			return err
		}
	}
	l.cut(hurried)
	return l.send(ctx)
}

// cut completes the pending draft and starts the next.
func (l *Ledger) cut(hurried bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.wake: // this commit answers it
	default:
	}
	d, next := l.pending, l.newDraft(l.pending.Number+1)
	if d.BooksOnly = hurried && !d.whole; d.BooksOnly {
		d.Puts, next.Puts = nil, d.Puts
		d.putIndex, next.putIndex = next.putIndex, d.putIndex
	}
	d.Added = l.rows.drain(d.Added)
	for _, a := range l.accounts {
		d.Added = a.loose.appendTo(d.Added, a.id)
		a.sending, a.unsent, a.loose = a.unsent, balance{}, balance{}
	}
	for _, r := range l.open {
		if r.id == "" {
			r.id = l.nextIDLocked()
			d.Opened, d.reserved = append(d.Opened, r.hold()), append(d.reserved, r)
		}
	}
	if l.shared {
		d.Puts = append(d.Puts, put{Shelf: writerShelf, Key: l.writer, Value: []byte{}, Expires: l.now().Add(lease).UnixMilli()})
	}
	if l.inFile() && len(d.Opened)+len(d.Puts) >= crowd {
		l.notBefore = time.Now().Add(crowdInterval)
	}
	l.sending, l.pending = d, next
}

func (l *Ledger) send(ctx context.Context) error {
	d := l.sending
	d.Now, d.Secret = l.now().UnixMilli(), l.secret.Load().text
	result, err := l.store.commit(ctx, &d.batch)

	l.mu.Lock()
	defer l.mu.Unlock()
	defer d.attempt.finish(err) // after the refusals are marked
	if err != nil {
		l.pending.attempt.finish(err)
		d.attempt, l.pending.attempt = newAttempt(), newAttempt()
	} else {
		l.sending, l.balances = nil, result.balances
		l.secret.Store(&secret{text: result.secret, stored: true})
		for _, a := range l.accounts {
			a.stored, a.sending = balanceIn(l.balances, a.id), balance{}
		}
		for _, r := range d.reserved {
			if !r.ended && slices.Contains(result.refused, r.id) {
				r.refused = true
				l.endLocked(r)
			}
		}
	}
	l.admitWaitersLocked()
	return err
}
