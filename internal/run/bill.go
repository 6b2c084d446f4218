package run

import (
	"errors"
	"fmt"
	"time"

	"toolgate/internal/ledger"
	"toolgate/translate"
)

// A bill is what an attempt has cost so far.
type bill struct {
	cost translate.USD
	// tried is set once a request was on its way to the provider.
	tried bool
	// open is set while the provider has a request whose cost is not yet in cost.
	open bool
	// reported is set once the current response has given any usage.
	reported bool
	// unknown is set if some response that is over has no known cost.
	unknown bool
	rounds  int // that were charged
}

// complete reports whether the provider did all that it was asked, and billed it.
func (b *bill) complete() bool { return b.rounds > 0 && !b.open }

func (a *attempt) reserve() (*ledger.Reservation, *translate.Error) {
	reservation, err := a.Ledger.Reserve(a.ctx, a.Config.Budgets, ledger.Attempt{
		Operation: a.x.Operation.Name, Key: a.x.KeyName, Model: a.Model.ID,
		Ceiling: a.quote.Ceiling, HasCeiling: a.quote.Bounded, Estimate: a.quote.Estimate, Deadline: a.deadline,
	})
	if err == nil {
		return reservation, nil
	}
	refusal := LedgerError(err)
	if refusal.Code == ledger.CodeNoCeiling {
		refusal.Message += " " + a.quote.Why
	}
	if refusal.Code == ledger.CodeBudgetExceeded && refusal.Details != nil && refusal.Details.Shortfall != nil {
		short := refusal.Details.Shortfall
		if short.Fits = a.quote.OutputWithin(short.LimitUSD - short.Spent); short.Fits > 0 {
			refusal.Message += fmt.Sprintf(" It would fit with an output limit of %d tokens.", short.Fits)
		}
	}
	return nil, refusal
}

// LedgerError returns an error of the ledger as the caller is told it.
func LedgerError(err error) *translate.Error {
	if refusal, ok := errors.AsType[*translate.Error](err); ok {
		own := *refusal
		return &own
	}
	return translate.Cancelled() // the ledger's only other errors are a context's
}

// charge adds a response that ended with err to the bill, if its cost is known.
func (a *attempt) charge(err *translate.Error) {
	answer := a.answer()
	switch {
	case err == nil || err.Billed:
		cost, known := a.Model.Cost(&a.Call, answer.Rounds[len(answer.Rounds)-1])
		a.bill.cost += cost
		a.bill.unknown = a.bill.unknown || !known || !a.bill.reported
		a.bill.open = false
		a.bill.rounds++
	case err.FromProvider && !a.turn.worked:
		// An error in place of an answer is a refusal, even under status 200.
		answer.Rounds = answer.Rounds[:len(answer.Rounds)-1]
		a.bill.open = false
	}
}

// settle books the attempt and records it. It also runs after a panic.
func (a *attempt) settle(reservation *ledger.Reservation, err *translate.Error) {
	if !a.bill.tried {
		reservation.Release()
		return
	}
	record, bill := &a.record, &a.bill
	record.Took, record.Usage = time.Since(record.Began), a.answer().Usage()
	record.Unconfirmed = bill.open || bill.unknown && a.Model.Prices != nil
	record.Cost = translate.Amount{USD: bill.cost, Known: !bill.open && !bill.unknown}
	if err != nil {
		record.Status, record.Code = err.Status, err.SafeCode()
	}
	if record.Unconfirmed {
		least := a.leastCost()
		reservation.SettleUnknown(max(a.worstCost(), least), max(a.quote.Estimate, least), record.Usage)
	} else {
		reservation.Settle(bill.cost, record.Usage)
	}
	if a.quote.Bounded && bill.cost > a.quote.Ceiling {
		a.Notes.Warn(translate.Warning{Code: translate.WarnCeilingPassed, Message: fmt.Sprintf(
			"The provider billed $%s, which is past the call's ceiling of $%s.", bill.cost.JSON(), a.quote.Ceiling.JSON())})
	}

	// An earlier attempt with an unknown bill does not hide the cost of the answer.
	receipt := &a.x.Result.Receipt
	receipt.Cost = translate.Amount{USD: receipt.Cost.USD + bill.cost, Known: record.Cost.Known}
	receipt.Ceiling = receipt.Ceiling.Plus(record.Ceiling)
	receipt.Rounds += len(a.answer().Rounds)
	a.x.Attempts = append(a.x.Attempts, *record)
}

// leastCost returns what the provider is known to have billed.
func (a *attempt) leastCost() translate.USD {
	rounds := a.answer().Rounds
	if len(rounds) == a.bill.rounds {
		return a.bill.cost
	}
	partial, _ := a.Model.Cost(&a.Call, rounds[len(rounds)-1])
	return a.bill.cost + partial
}

// worstCost returns the ceiling, less what is known not to have happened.
func (a *attempt) worstCost() translate.USD {
	const fastestTokensPerSecond = 500
	quote, rounds := a.quote, a.answer().Rounds
	if len(rounds) > 0 && rounds[0].Input > 0 {
		quote = quote.WithInput(rounds[0].Input)
	}
	if a.ctx.Err() != nil && a.Call.Stream {
		// A token is at least a byte, so the bytes bound what arrived.
		written := int(a.record.Took.Seconds()*fastestTokensPerSecond) + 1
		quote = quote.WithOutput(max(written, a.turn.bytes, a.record.Usage.Output))
	}
	return min(quote.Ceiling, a.quote.Ceiling)
}
