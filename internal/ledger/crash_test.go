package ledger

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"
	"time"

	"toolgate/translate"
)

func TestCloseWritesWhatIsPending(t *testing.T) {
	on(t, func(t *testing.T, s *site) {
		l, budgets := s.open(), bothBudgets()[1:]
		id := l.NewID()
		s.reserve(l, budgets, call(30*cent, cent)).Settle(5*cent, translate.Usage{})
		s.reserve(l, budgets, call(30*cent, cent))
		l.PutTrace("app", id, []byte("trace"))
		s.must(l.Close())
		_, err := l.Reserve(t.Context(), nil, call(0, 0))
		s.refusal(err, 503, CodeStoreUnavailable)

		l = s.open()
		s.wantBalances(l, budgets, balance{spent: 6 * cent, unconfirmed: cent})
		s.wantTrace(l, "app", id, "trace")
	}, "file", "redis")
}

func TestWhatACrashLeavesIsBooked(t *testing.T) {
	on(t, func(t *testing.T, s *site) {
		l, budgets := s.open(), bothBudgets()
		s.must(s.claim(l, "answered").Complete(t.Context(), []byte("answer")))
		s.claim(l, "running")
		a := call(30*cent, cent)
		a.Deadline = noon.Add(time.Minute)
		s.reserve(l, budgets[1:], a)
		s.reserve(l, budgets, a)
		crash(l)

		l = s.open()
		if l.Shared() { // for all it knows, those calls still run
			s.wantBalances(l, budgets, balance{held: 30 * cent}, balance{held: 2 * cent})
			s.advance(l, time.Minute+grace)
		}
		s.wantBalances(l, budgets, balance{spent: 30 * cent, unconfirmed: 30 * cent}, balance{spent: 2 * cent, unconfirmed: 2 * cent})
		if got := s.report(l, nil).Spend[0]; got.UnconfirmedCalls != 2 || got.Cost != 31*cent {
			t.Errorf("got %+v", got)
		}
		s.wantReplay(l, "answered", "answer")
		_, err := s.repeat(l, "running")
		s.refusal(err, 409, CodeOutcomeUnknown)
	}, "file", "redis")
}

func TestABatchIsAppliedOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		store := s.open().store
		b := &batch{Writer: "w", Number: 1, Now: noon.UnixMilli(), Added: []addend{{balancesTable, spentField + "0/a", 5}},
			Opened: []hold{{ID: "h", Deadline: noon.UnixMilli(), Strict: true, Charges: []charge{{"0/a", 7, 5}}}}}
		for range 2 {
			got, err := store.commit(t.Context(), b)
			if err != nil || balanceIn(got.balances, "0/a") != (balance{spent: 5, held: 7}) || len(got.refused) > 0 {
				t.Errorf("got %+v, %v", got, err)
			}
		}
	})
}

const victimStore = "TOOLGATE_TEST_VICTIM_STORE"

var victimBudgets = []Budget{{Name: "strict", Limit: 1e6 * dollar, Period: Total, Strict: true}}

func TestMain(m *testing.M) {
	if location := os.Getenv(victimStore); location != "" {
		beVictim(location)
	}
	m.Run()
}

// beVictim makes calls until it is killed, printing the key of each that a
// provider would bill. Every run tries the same keys, in the same order.
func beVictim(location string) {
	ctx := context.Background()
	l, err := Open(ctx, Options{Location: location})
	if err != nil {
		panic(err)
	}
	for caller := range 8 {
		go func() {
			for i := 0; ; i++ {
				key := fmt.Sprint(caller, "-", i)
				c, _, _ := l.Claim(ctx, "app", key, body, time.Time{})
				if c == nil {
					continue
				}
				r, err := l.Reserve(ctx, victimBudgets, call(2*cent, 0))
				if err != nil {
					panic(err)
				}
				fmt.Println(key)
				r.Settle(cent, translate.Usage{})
				_ = c.Complete(ctx, []byte(key))
			}
		}()
	}
	select {}
}

func TestKillNineNeverLosesABillNorRepeatsOne(t *testing.T) {
	t.Parallel()
	s, random, billed := newSite(t, "file"), rand.New(rand.NewPCG(9, 9)), map[string]bool{}
	for range 50 {
		victim := exec.CommandContext(t.Context(), os.Args[0])
		victim.Env, victim.Stderr = append(os.Environ(), victimStore+"="+s.options.Location), os.Stderr
		output, err := victim.StdoutPipe()
		s.must(err)
		s.must(victim.Start())
		left := 1 + random.IntN(20)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if billed[lines.Text()] {
				t.Errorf("the key %s was billed twice", lines.Text())
			}
			billed[lines.Text()] = true
			if left--; left == 0 {
				time.AfterFunc(time.Duration(random.IntN(3000))*time.Microsecond, func() { _ = victim.Process.Kill() })
			}
		}
		if err := victim.Wait(); left > 0 {
			t.Fatalf("the process ended by itself: %v", err)
		}
		report, err := Inspect(t.Context(), s.options.Location, Query{Budgets: victimBudgets})
		s.must(err)
		if got := report.Budgets[0]; got.Spent < translate.USD(len(billed))*cent || got.Held != 0 {
			t.Fatalf("%d cents were billed, but the store has %+v", len(billed), got)
		}
	}
}
