package run

import (
	"errors"
	"fmt"
	"math"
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

// reserve holds the attempt's money. The timeout starts after any wait for it.
func (a *attempt) reserve() (*ledger.Reservation, *translate.Error) {
	reservation, err := a.Ledger.Reserve(a.ctx, a.Config.Budgets, a.forLedger())
	if err != nil {
		return nil, a.explainShortfall(err)
	}
	if len(a.Config.Budgets) > 0 {
		a.deadline = time.Now().Add(a.x.Operation.Timeout)
	}
	return reservation, nil
}

func (a *attempt) forLedger() ledger.Attempt {
	return ledger.Attempt{
		Operation: a.x.Operation.Name, Key: a.x.KeyName, Model: a.Model.ID,
		Ceiling: a.quote.Ceiling, HasCeiling: a.quote.Bounded, Estimate: a.quote.Estimate, Deadline: a.deadline,
	}
}

// explainShortfall adds to a refusal of the ledger what only the quote knows.
func (a *attempt) explainShortfall(err error) *translate.Error {
	refusal := LedgerError(err)
	switch refusal.Code {
	case ledger.CodeNoCeiling:
		refusal.Message += " " + a.quote.Why
	case ledger.CodeBudgetExceeded:
		if refusal.Details.Fits = a.affordableOutput(); refusal.Details.Fits > 0 {
			refusal.Message += fmt.Sprintf(" It would fit with an output limit of %d tokens.", refusal.Details.Fits)
		}
	}
	return refusal
}

// affordableOutput returns the largest output limit that every budget has the money for, or 0.
func (a *attempt) affordableOutput() int {
	limit := math.MaxInt
	for i, state := range a.Ledger.Budgets(a.Config.Budgets) {
		switch left := state.Limit - state.Spent; {
		case !a.Config.Budgets[i].Applies(a.x.Operation.Name, a.x.KeyName):
		case state.Strict:
			limit = min(limit, a.quote.OutputWithin(left))
		default:
			limit = min(limit, a.quote.OutputEstimatedWithin(left))
		}
	}
	return limit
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
		usage := answer.Rounds[len(answer.Rounds)-1]
		cost, known := a.Model.Cost(&a.Call, usage)
		known = known && (usage.CacheWrite == 0 || !a.quote.CacheWritesUnpriced)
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
		worst, likely := a.unknownCost()
		record.Cost.USD = a.leastCost()
		reservation.SettleUnknown(max(worst, record.Cost.USD), max(likely, record.Cost.USD), record.Usage)
	} else {
		reservation.Settle(bill.cost, record.Usage)
	}
	a.x.Attempts = append(a.x.Attempts, *record)
	a.warnPastCeiling()

	// An earlier attempt with an unknown bill does not hide the cost of an answer.
	receipt := &a.x.Result.Receipt
	receipt.Cost = record.Cost.Plus(translate.Amount{USD: receipt.Cost.USD, Known: receipt.Cost.Known || err == nil})
	receipt.Ceiling = receipt.Ceiling.Plus(record.Ceiling)
	receipt.Rounds += len(a.answer().Rounds)
}

// warnPastCeiling looks at earlier attempts too, since each plan starts without warnings.
func (a *attempt) warnPastCeiling() {
	for i := range a.x.Attempts {
		if made := &a.x.Attempts[i]; made.Ceiling.Known && made.Cost.USD > made.Ceiling.USD {
			a.Notes.Warn(translate.Warning{Code: translate.WarnCeilingPassed, Message: fmt.Sprintf(
				"The provider billed $%s, which is past the call's ceiling of $%s.", made.Cost.USD.JSON(), made.Ceiling.USD.JSON())})
		}
	}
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

// unknownCost returns the ceiling and the estimate, less what is known not to have happened.
func (a *attempt) unknownCost() (worst, likely translate.USD) {
	const fastestTokensPerSecond = 500
	quote := a.quote
	if a.ctx.Err() != nil && a.Call.Stream {
		// A token is at least a byte, so the bytes bound what arrived.
		written := int(a.record.Took.Seconds()*fastestTokensPerSecond) + 1
		quote = quote.WithOutput(max(written, a.turn.bytes, a.record.Usage.Output))
	}
	likely = quote.Estimate
	if rounds := a.answer().Rounds; len(rounds) > 0 && rounds[0].Input > 0 {
		quote = quote.WithInput(rounds[0].Input)
	}
	return min(quote.Ceiling, a.quote.Ceiling), likely
}
