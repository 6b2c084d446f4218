package ledger

import (
	"context"
	"time"

	"toolgate/translate"
)

// formatVersion is the version of what the file and Redis hold. The names and
// JSON tags in this file are part of that format.
const formatVersion = 1

// A store holds counters, open reservations, and shelves of expiring records.
// It knows nothing of periods, prices, traces or idempotency. Times are Unix milliseconds.
type store interface {
	// commit applies b atomically, and only once however often it is given.
	commit(ctx context.Context, b *batch) (outcome, error)
	// counters returns the fields of each named table.
	counters(ctx context.Context, tables []string) ([]map[string]int64, error)
	// overdue returns the holds whose deadline is not after the given time.
	overdue(ctx context.Context, at int64) ([]hold, error)
	// get returns each key's record, or nil. The records must not be changed.
	get(ctx context.Context, s shelf, keys []string, now int64) ([][]byte, error)
	// keys returns up to limit keys that expire in [from, to], the latest and greatest first.
	keys(ctx context.Context, s shelf, from, to int64, limit int) ([]string, error)
	close() error
}

// A batch is what one commit writes. Its parts are applied in the order of its fields.
type batch struct {
	Writer string `json:"writer"`
	Number int64  `json:"number"` // rises with each of the writer's batches
	Now    int64  `json:"now"`
	// Secret becomes the store's, if that has none.
	Secret string `json:"secret"`

	Closed  []closing `json:"closed,omitempty"`
	Added   []addend  `json:"added,omitempty"`
	Opened  []hold    `json:"opened,omitempty"`
	Retired []string  `json:"retired,omitempty"` // fields of the balances to delete
	Puts    []put     `json:"puts,omitempty"`
	// BooksOnly lets a store leave expired records for a later batch.
	BooksOnly bool `json:"-"`
}

// An outcome is a store's answer to a batch.
type outcome struct {
	balances map[string]int64
	// refused lists the holds for which other replicas had left no room.
	refused []string
	secret  string
}

// The tables of counters: one for all budgets, and one for each day's spend.
const (
	balancesTable = "balances"
	spendTable    = "spend/"
)

// spendLifetime allows a comparison with the same month of the year before.
const spendLifetime = 400 * 24 * time.Hour

// An addend changes one counter. Amounts travel as strings, which Lua does not round.
type addend struct {
	Table  string `json:"table"`
	Field  string `json:"field"`
	Amount int64  `json:"amount,string"`
}

// A hold is a stored reservation, with all that is needed to book it should its process die.
type hold struct {
	ID       string   `json:"id"`
	Deadline int64    `json:"deadline"`
	Day      date     `json:"day"`
	Row      string   `json:"row"`
	Charges  []charge `json:"charges,omitempty"`
	// Strict asks a shared store to refuse the hold unless every charge has room.
	Strict bool `json:"strict,omitempty"`
	// Forfeit is what the day's spend gains if the bill is never known.
	Forfeit int64 `json:"forfeit,string"`
}

// A charge is what a hold takes from one account.
type charge struct {
	Account string `json:"account"`
	Amount  int64  `json:"amount,string"`
	Room    int64  `json:"room,string"` // the most that spent and held may come to beforehand
}

// A closing ends a hold: the store gives back Charges and adds Booked.
type closing struct {
	ID     string   `json:"id"`
	Booked []addend `json:"booked,omitempty"`
	// Charges are the hold's, so that a store need not read it.
	Charges []charge `json:"charges,omitempty"`
	// Forfeited marks a closing by another process than the hold's own.
	Forfeited bool `json:"forfeited,omitempty"`
}

// forfeit returns the closing for a hold whose process is gone.
func (h *hold) forfeit() closing {
	t := tallyOf(translate.USD(h.Forfeit), &translate.Usage{}, false)
	booked := t.appendTo(nil, h.Day, h.Row)
	for _, c := range h.Charges {
		booked = balanceOf(translate.USD(c.Amount), false).appendTo(booked, c.Account)
	}
	return closing{ID: h.ID, Booked: booked, Charges: h.Charges, Forfeited: true}
}

// A put writes a record, or deletes it if Value is nil.
type put struct {
	Shelf   shelf  `json:"shelf"`
	Key     string `json:"-"`
	Value   []byte `json:"-"`
	Expires int64  `json:"expires"`
	// Guard, if set, leaves alone a record that does not begin with it.
	Guard string `json:"guard,omitempty"`
}

// recordOverhead is about what a store spends on a record beside its key and value.
const recordOverhead = 128

func recordSize(key string, value []byte) int { return len(key) + len(value) + recordOverhead }

// A shelf is a set of records with one bound on their total size. A full shelf
// drops the records nearest to expiry, except that it never does so for a guarded
// put: a new guarded record is left out instead.
type shelf string

const (
	traceShelf    shelf = "traces"
	claimShelf    shelf = "claims"
	outputShelf   shelf = "outputs"
	responseShelf shelf = "responses"
	roundShelf    shelf = "rounds"
	shapeShelf    shelf = "shapes"
	writerShelf   shelf = "writers"
)

// bounds gives each shelf's size in bytes.
type bounds map[shelf]int

const mib = 1 << 20

func memoryBounds() bounds {
	return bounds{traceShelf: 2 * mib, claimShelf: 8 * mib, outputShelf: 4 * mib, responseShelf: 8 * mib,
		roundShelf: mib, shapeShelf: 2 * mib, writerShelf: mib}
}

func durableBounds() bounds {
	return bounds{traceShelf: 64 * mib, claimShelf: 256 * mib, outputShelf: 128 * mib, responseShelf: 256 * mib,
		roundShelf: 128 * mib, shapeShelf: 8 * mib, writerShelf: mib}
}
