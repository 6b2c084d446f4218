package ledger

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"toolgate/translate"
)

// An Attempt is one request to a provider, about to be made.
type Attempt struct {
	Operation string
	Key       string // the key's name, if the caller has one
	Model     string
	// Ceiling is the most that it can cost, if HasCeiling.
	Ceiling    translate.USD
	HasCeiling bool
	Estimate   translate.USD
	// Deadline is when the call times out; zero means in a day. A reservation
	// still open half a minute later is booked as an unknown bill.
	Deadline time.Time
}

func (a *Attempt) need(b *Budget) translate.USD {
	if b.Strict {
		return a.Ceiling
	}
	return a.Estimate
}

// Reserve admits an attempt to all of budgets that apply to it, or to none.
// The error is a [*translate.Error], or ctx's own if that ends a wait.
func (l *Ledger) Reserve(ctx context.Context, budgets []Budget, a Attempt) (*Reservation, error) {
	start := l.now()
	var buffer [4]*Budget
	applying := buffer[:0]
	for i := range budgets {
		b := &budgets[i]
		if !b.Applies(a.Operation, a.Key) {
			continue
		}
		if b.Strict && !a.HasCeiling {
			return nil, translate.Errorf(http.StatusPaymentRequired, CodeNoCeiling,
				"The budget %q is strict, and nothing bounds what this call can cost.", b.Name)
		}
		applying = append(applying, b)
	}
	for now := start; ; now = l.now() {
		r, err := l.admit(ctx, applying, &a, now, now.Sub(start))
		if err != nil || r.stored == nil {
			return r, err
		}
		if err := r.stored.wait(ctx); err != nil {
			r.Release()
			return nil, refusalUnlessDone(ctx, unavailable("a strict budget"))
		}
		if !r.refused {
			return r, nil
		}
		// Another replica took the room first. The balances are fresh now.
	}
}

func refusalUnlessDone(ctx context.Context, refusal *translate.Error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return refusal
}

// A verdict is a reservation, or why there is none.
type verdict struct {
	reservation *Reservation
	closed      bool
	// budget keeps the attempt out: for good if exceeded, else only while calls are in flight.
	budget   *Budget
	account  *account
	balance  balance
	exceeded bool
}

func (v *verdict) busy() bool { return v.budget != nil && !v.exceeded }

// A waiter is an attempt that only calls in flight keep out.
type waiter struct {
	budgets []*Budget
	attempt Attempt
	verdict verdict
	decided chan struct{}
}

// admit decides by the balances as this process knows them.
func (l *Ledger) admit(ctx context.Context, budgets []*Budget, a *Attempt, now time.Time, waited time.Duration) (*Reservation, error) {
	l.mu.Lock()
	v := l.decideLocked(budgets, a, now)
	if !v.busy() || v.budget.MaxWait <= waited {
		l.mu.Unlock()
		return v.result(a)
	}
	w := &waiter{slices.Clone(budgets), *a, v, make(chan struct{})}
	l.waiters = append(l.waiters, w)
	l.mu.Unlock()

	patience := time.NewTimer(v.budget.MaxWait - waited)
	defer patience.Stop()
	select {
	case <-w.decided:
	case <-patience.C:
	case <-ctx.Done():
	}
	l.mu.Lock()
	l.waiters = slices.DeleteFunc(l.waiters, func(other *waiter) bool { return other == w })
	l.mu.Unlock()
	if err := ctx.Err(); err != nil {
		w.verdict.reservation.Release()
		return nil, err
	}
	return w.verdict.result(a)
}

// admitWaitersLocked offers what has been freed to those who wait, in order of arrival.
func (l *Ledger) admitWaitersLocked() {
	if len(l.waiters) == 0 {
		return
	}
	now := l.now()
	l.waiters = slices.DeleteFunc(l.waiters, func(w *waiter) bool {
		if w.verdict = l.decideLocked(w.budgets, &w.attempt, now); w.verdict.busy() {
			return false
		}
		close(w.decided)
		return true
	})
}

// decideLocked is the rule of admission. commit.lua repeats its comparison for replicas.
func (l *Ledger) decideLocked(budgets []*Budget, a *Attempt, now time.Time) verdict {
	if l.closed {
		return verdict{closed: true}
	}
	today := dateOf(now)
	var buffer [4]stake
	stakes, busy := buffer[:0], verdict{}
	for _, b := range budgets {
		account, need := l.accountLocked(b, today), a.need(b)
		sum, room := account.balance(), b.Limit-need
		switch {
		case sum.spent > room:
			return verdict{budget: b, account: account, balance: sum, exceeded: true}
		case sum.held > room-sum.spent && (busy.budget == nil || b.MaxWait < busy.budget.MaxWait):
			busy = verdict{budget: b, account: account, balance: sum}
		}
		stakes = append(stakes, stake{account, need, room, b.Strict})
	}
	if busy.budget != nil {
		return busy
	}
	return verdict{reservation: l.openLocked(stakes, a, now)}
}

func (v *verdict) result(a *Attempt) (*Reservation, error) {
	switch {
	case v.reservation != nil:
		return v.reservation, nil
	case v.closed:
		return nil, unavailable("this call")
	}
	s := &translate.Shortfall{
		Budget: v.budget.Name, LimitUSD: v.budget.Limit, Spent: v.balance.spent, Held: v.balance.held,
		Needed: a.need(v.budget), ResetsAt: v.account.resetsAt(),
	}
	err := &translate.Error{Details: &translate.Details{Shortfall: s}}
	facts := fmt.Sprintf("This call needs %v of the budget %q. Of its %v, %v is spent and %v is held by calls in flight.",
		s.Needed, s.Budget, s.LimitUSD, s.Spent, s.Held)
	if v.busy() {
		err.Status, err.Code, err.RetryAfter = http.StatusTooManyRequests, CodeBudgetBusy, time.Second
		err.Message = facts + " Try again when they have ended."
		return nil, err
	}
	err.Status, err.Code, err.Message = http.StatusPaymentRequired, CodeBudgetExceeded, facts
	if !s.ResetsAt.IsZero() {
		err.Message += " It resets at " + s.ResetsAt.Format(time.RFC3339) + "."
	}
	return nil, err
}
