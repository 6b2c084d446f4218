package ledger

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"toolgate/translate"
)

func (s *site) command(l *Ledger, words ...string) {
	s.Helper()
	client := l.store.(*redisStore).client
	s.must(client.Do(s.Context(), client.B().Arbitrary(words...).Build()).Error())
}

func TestReplicasShareABudgetThroughARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, "redis")
	s.weatherStorm(t, []*Ledger{s.open(), s.open(), s.open()}, s.redis.Restart)
}

func TestRedisRefusesWhatAReplicaWouldAdmit(t *testing.T) {
	t.Parallel()
	s := newSite(t, "redis")
	a, b, budgets := s.open(), s.open(), bothBudgets()
	r := s.reserve(a, budgets, call(60*cent, cent))
	_, err := b.Reserve(t.Context(), budgets, call(60*cent, cent))
	s.refusal(err, 429, CodeBudgetBusy)
	s.wantBalances(b, budgets, balance{held: 60 * cent}, balance{held: cent})

	budgets[0].MaxWait = time.Hour
	go func() {
		awaitWaiters(b, 1)
		r.Settle(cent, translate.Usage{})
	}()
	s.reserve(b, budgets, call(60*cent, cent))
}

func TestAReplicaFindsATraceThatAnotherJustWrote(t *testing.T) {
	t.Parallel()
	s := newSite(t, "redis")
	a, b := s.open(), s.open()
	id := a.NewID()
	a.PutTrace("app", id, []byte("trace"))
	go a.Flush(t.Context()) //nolint:errcheck // the read shows a failure
	s.wantTrace(b, "app", id, "trace")
}

func TestAHoldThatAnotherReplicaBookedIsNotBookedAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, "redis")
	other, budgets, a := s.open(), strictBudget(dollar, 0), call(30*cent, cent)
	s.options.now = func() time.Time { return noon }
	frozen := s.open()
	a.Deadline = noon
	r := s.reserve(frozen, budgets, a)
	s.advance(other, grace)
	r.Settle(cent, translate.Usage{})
	s.advance(frozen, 0)
	s.wantBalances(frozen, budgets, balance{spent: 30 * cent, unconfirmed: 30 * cent})
}

func TestACallIsBookedThoughRedisLostItsHold(t *testing.T) {
	t.Parallel()
	s := newSite(t, "redis", "--appendonly", "no")
	l, budgets := s.open(), strictBudget(dollar, 0)
	r := s.reserve(l, budgets, call(30*cent, cent))
	s.redis.Restart()
	r.Settle(cent, translate.Usage{})
	s.advance(l, 0)
	s.wantBalances(l, budgets, balance{spent: cent})
}

func TestOnlyStrictCallsAndKeysNeedRedis(t *testing.T) {
	t.Parallel()
	s := newSite(t, "redis")
	health := make(chan error, 10)
	s.options.OnHealth = func(err error) { health <- err }
	s.redis.Kill()
	l, budgets := s.open(), bothBudgets()
	if got := l.Warnings(); len(got) != 1 || !strings.Contains(got[0], s.redis.Addr) {
		t.Errorf("got %q", got)
	}
	_, err := l.Reserve(t.Context(), budgets, call(30*cent, cent))
	s.refusal(err, 503, CodeStoreUnavailable)
	_, err = s.repeat(l, "key")
	s.refusal(err, 503, CodeStoreUnavailable)
	s.reserve(l, budgets[1:], call(30*cent, cent)).Settle(5*cent, translate.Usage{})
	if <-health == nil {
		t.Error("the failure was not reported")
	}
	for err = nil; err == nil; {
		err = l.Put(Output, "app", "id", make([]byte, mib), time.Hour)
	}

	s.redis.Restart()
	s.must(<-health)
	s.wantBalances(l, budgets, balance{}, balance{spent: 5 * cent})
	s.claim(l, "key")
}

func TestWarningsOfARedisThatForgets(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"":                 {"--maxmemory", "64mb"},
		"does not persist": {"--appendonly", "no"},
		"may evict":        {"--maxmemory", "64mb", "--maxmemory-policy", "volatile-lru"},
		"does not say":     {"--rename-command", "INFO", ""},
	} {
		got := newSite(t, "redis", args...).open().Warnings()
		if len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("%q: got %q, want %q", args, got, want)
		}
	}
}

func TestNoErrorShowsAPassword(t *testing.T) {
	t.Parallel()
	s := newSite(t, "redis", "--requirepass", "right")
	for _, location := range []string{
		"redis://:hunter2@" + s.redis.Addr, "redis://" + s.redis.Addr, "redis://:right@" + s.redis.Addr + "/hunter2",
		"redis://:hunter2%@" + s.redis.Addr, "redis://:hunter2/x@" + s.redis.Addr, "http://:hunter2@" + s.redis.Addr,
	} {
		if _, err := Open(t.Context(), Options{Location: location}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", location, err)
		}
	}
	if CheckRedisURL("redis://user:1234#5@"+s.redis.Addr) == nil {
		t.Error("part of a password was taken for the address")
	}
	s.options.Location = "redis://:right@" + s.redis.Addr + "/2"
	if got := s.open().Warnings(); got != nil {
		t.Errorf("got %q", got)
	}
}

func TestANewerRedisIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, "redis")
	s.command(s.open(), "SET", redisPrefix+"version", "2")
	if _, err := Open(t.Context(), s.options); !errors.Is(err, ErrNewer) {
		t.Errorf("got %v", err)
	}
}

// A lateContext has passed its deadline, and its timer has yet to fire.
type lateContext struct{ context.Context }

func (lateContext) Deadline() (time.Time, bool) { return time.Now().Add(-time.Millisecond), true }

func TestTheStoreIsNotBlamedForACallersDeadline(t *testing.T) {
	refusal := Unavailable("a test")
	if err := refusalUnlessDone(lateContext{t.Context()}, refusal); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("past the deadline: got %v", err)
	}
	early, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	if err := refusalUnlessDone(early, refusal); !errors.Is(err, refusal) {
		t.Errorf("before the deadline: got %v", err)
	}
}
