package ledger

import (
	"testing"
	"time"

	"toolgate/translate"
)

func (s *site) storedRounds(l *Ledger) int {
	keys, err := l.store.keys(s.Context(), roundShelf, 0, noon.AddDate(1, 0, 0).UnixMilli(), 10)
	s.must(err)
	return len(keys)
}

func TestACommitForAHoldLeavesRecordsPendingAndReadable(t *testing.T) {
	s := newSite(t, "memory")
	l := newLedger(s.options) // with no loop of its own
	l.store = &localStore{db: newMemoryDB(), bounds: l.bounds}
	id := l.NewID()
	l.PutTrace("app", id, []byte("trace"))
	s.must(l.Put(RoundState, "app", "id", []byte("state"), time.Hour))

	for stored, hurry := range []func() *attempt{l.hurryBooksLocked, l.hurryLocked} {
		hurry()
		s.must(l.commit(t.Context(), true))
		if got := s.storedRounds(l); got != stored {
			t.Errorf("%d records are stored, want %d", got, stored)
		}
		s.wantTrace(l, "app", id, "trace")
		s.wantBlobs(l, RoundState, "app", []string{"id"}, []byte("state"))
	}
}

func TestStrictCallsDoNotKeepRecordsFromTheStore(t *testing.T) {
	s := newSite(t, "file")
	l := s.open()
	s.must(l.Put(RoundState, "app", "id", []byte("state"), time.Hour))
	for s.storedRounds(l) == 0 {
		s.reserve(l, strictBudget(dollar, 0), call(cent, 0)).Settle(0, translate.Usage{})
	}
}
