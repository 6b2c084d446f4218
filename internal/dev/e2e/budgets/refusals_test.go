package budgets_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
	"toolgate/internal/dev/redistest"
)

func limited(tokens int64) string {
	return fmt.Sprintf(`{"model":"plain","max_tokens":%d,"messages":[{"role":"user","content":"hi"}]}`, tokens)
}

func TestARefusalGivesTheOutputLimitThatFits(t *testing.T) {
	for name, c := range map[string]struct {
		budgets string
		fits    int64
	}{
		"strict":          {budget("limit_usd: 0.0005, strict: true"), 27}, // (500 − 362.5) / 5
		"by hold":         {budget("limit_usd: 0.0005"), 98},               // (500 − 9) / 5
		"the less of two": {budget("limit_usd: 0.0005, strict: true") + "\n  other: {period: day, limit_usd: 0.0001}", 18},
	} {
		t.Run(name, func(t *testing.T) {
			g := harness.Start(t, operations+c.budgets)
			want(t, g.Chat(chat("plain", "hi", false)), 402, "error.code", "budget_exceeded", "error.details.max_output_tokens", fmt.Sprint(c.fits))
			want(t, g.Chat(limited(c.fits+1)), 402)
			wantCalls(t, g.Fake, 0)
			want(t, g.Chat(limited(c.fits)), 200)
		})
	}
}

func TestRefusalsTellHeldFromSpent(t *testing.T) {
	g := harness.Start(t, operations+"\nbudgets:\n  main: {period: day, limit_usd: 0.0012, strict: true, max_wait: 10ms}")
	reply, release := stalled(0)
	g.Fake.Queue(fake.Reply{Usage: small}, reply)
	want(t, g.Chat(chat("plain", "hi", false)), 200)
	inFlight := inBackground(func() harness.Reply { return g.Chat(chat("plain", "hi", false)) })
	g.Fake.Await(t, 2)

	busy := want(t, g.Chat(chat("plain", "hi", true)), 429, "error.code", "budget_busy", "error.details.budget", "main", "error.details.limit_usd", "0.0012",
		"error.details.spent_usd", dollars(smallCost), "error.details.held_usd", dollars(plainCeiling), "error.details.needed_usd", dollars(plainCeiling))
	if busy.Header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	release()
	want(t, inFlight(), 200)

	for _, r := range []harness.Reply{
		g.Chat(chat("plain", "hi", false)), g.Chat(chat("plain", "hi", true)),
		g.Post(executePath, execute("plain", "hi")), g.Post(executePath, execute("plain", "hi"), async),
	} {
		want(t, r, 402, "error.code", "budget_exceeded", "error.details.spent_usd", dollars(2*smallCost), "error.details.held_usd", "0")
		if resets := r.Get("error.details.resets_at").Time(); resets.IsZero() || !resets.Equal(resets.Truncate(24*time.Hour)) {
			t.Errorf("it does not reset at midnight: %s", r.Body)
		}
		want(t, g.Get(executionPath(r)), 200, "status", "failed", "trace.error.details.budget", "main")
	}
	wantCalls(t, g.Fake, 2)
}

func TestWorstCasesDoNotStarveABudgetThatHasMoney(t *testing.T) {
	// It has the money for ten answers, and holds one ceiling at a time.
	g := harness.Start(t, operations+budget("limit_usd: 0.31, strict: true"))
	g.Fake.Script(func(*fake.Request) fake.Reply {
		if state := usage(t, g).Budgets[0]; state.Held > state.Limit {
			t.Errorf("more than the limit is held: %+v", state)
		}
		return fake.Reply{Usage: small}
	})
	var calls []func() harness.Reply
	for range 10 {
		calls = append(calls, inBackground(func() harness.Reply { return g.Chat(chat("long", "hi", false)) }))
	}
	for _, reply := range calls {
		want(t, reply(), 200)
	}
	wantBooked(t, g, 10*smallCost, 0)
}

func TestAWaitForABudgetDoesNotUseUpTheTimeout(t *testing.T) {
	t.Parallel()
	const timeout = 500 * time.Millisecond
	g := harness.Start(t, operations+"  hasty: {model: anthropic/claude-haiku-4-5, max_output_tokens: 100, timeout: "+timeout.String()+"}"+budget("limit_usd: 0.0012, strict: true"))
	reply, release := stalled(0)
	g.Fake.Queue(reply)
	first := inBackground(func() harness.Reply { return g.Chat(chat("plain", "hi", false)) })
	g.Fake.Await(t, 1)
	time.AfterFunc(timeout+100*time.Millisecond, release)
	want(t, g.Chat(chat("hasty", "hi", false)), 200)
	want(t, first(), 200)
}

func TestOnlyAStrictBudgetNeedsACeiling(t *testing.T) {
	g := harness.Start(t, roomy)
	for _, r := range []harness.Reply{g.Chat(chat("unbounded", "hi", false)), g.Post(executePath, execute("unbounded", "hi"), async)} {
		if want(t, r, 402, "error.code", "call_without_ceiling"); !strings.Contains(r.Body, "paid per query") {
			t.Errorf("no cause in %s", r.Body)
		}
	}
	wantCalls(t, g.Fake, 0)
	g = harness.Start(t, operations+budget("limit_usd: 1"))
	want(t, g.Chat(chat("unbounded", "hi", false)), 200, "toolgate.receipt.ceiling", "null", "toolgate.receipt.tool_calls.web_search", "1")
}

const (
	twoKeys = "\nkeys:\n  ann: {key: key-of-ann-0123456789, %s}\n  bob: {key: key-of-bob-0123456789}"
	ann     = "Authorization: Bearer key-of-ann-0123456789"
	bob     = "Authorization: Bearer key-of-bob-0123456789"
)

func TestABudgetAppliesToWhatItLists(t *testing.T) {
	g := harness.Start(t, operations+fmt.Sprintf(twoKeys, "")+budget("limit_usd: 0.000001, keys: [ann], operations: [plain]"))
	want(t, g.Chat(chat("plain", "hi", false), ann), 402)
	want(t, g.Chat(chat("long", "hi", false), ann), 200)
	want(t, g.Chat(chat("plain", "hi", false), bob), 200)
	wantBooked(t, g, 0, 0)
}

func TestLimitsPerKey(t *testing.T) {
	hi := chat("plain", "hi", false)
	wantLimited := func(t *testing.T, g *harness.Gateway) {
		t.Helper()
		if r := want(t, g.Chat(hi, ann), 429, "error.code", "rate_limit_exceeded"); r.Header.Get("Retry-After") == "" {
			t.Error("no Retry-After")
		}
		want(t, g.Post(executePath, execute("plain", "hi"), ann), 429)
		want(t, g.Chat(hi, bob), 200)
	}
	t.Run("requests_per_minute", func(t *testing.T) {
		g := harness.Start(t, operations+fmt.Sprintf(twoKeys, "requests_per_minute: 2"))
		want(t, g.Chat(hi, ann), 200)
		last := want(t, g.Chat(hi, ann), 200)
		wantLimited(t, g)
		want(t, g.Get(executionPath(last), ann), 200)
	})
	t.Run("max_concurrent", func(t *testing.T) {
		g := harness.Start(t, operations+fmt.Sprintf(twoKeys, "max_concurrent: 1"))
		reply, release := stalled(0)
		g.Fake.Queue(reply)
		accepted := want(t, g.Post(executePath, execute("plain", "hi"), ann, async), 202)
		g.Fake.Await(t, 1)
		wantLimited(t, g)
		release()
		eventually(t, "it has ended", func() bool { return g.Get(executionPath(accepted), ann).Get("status").Str == "succeeded" })
		// However a call ends, it leaves its place.
		want(t, g.Chat("{", ann), 400)
		want(t, g.Chat(hi, ann, key), 200)
		want(t, g.Chat(hi, ann, key), 200)
		want(t, g.Chat(chat("plain", "hi", true), ann), 200)
		want(t, g.Chat(hi, ann), 200)
	})
}

func TestOnlyStrictBudgetsAndKeysNeedTheStore(t *testing.T) {
	redis := redistest.Start(t)
	redis.Kill()
	config := operations + budget("limit_usd: 1, strict: true, operations: [long]") + "\nstore: " + redis.URL
	g := harness.Start(t, config)
	g.Fake.Script(func(*fake.Request) fake.Reply { return fake.Reply{Usage: small} })
	want(t, g.Chat(chat("long", "hi", false)), 503, "error.code", "store_unavailable")
	want(t, g.Chat(chat("plain", "hi", false), key), 503, "error.code", "store_unavailable")
	want(t, g.Chat(chat("plain", "hi", false)), 200)
	want(t, g.Get("/readyz"), 200)
	wantCalls(t, g.Fake, 1)

	redis.Restart()
	other := harness.StartBefore(t, g.Fake, config)
	var first harness.Reply
	eventually(t, "the store is back", func() bool {
		first = g.Chat(chat("long", "hi", false), key)
		return first.Status != 503
	})
	wantReplay(t, want(t, first, 200), other.Chat(chat("long", "hi", false), key))
	wantBooked(t, g, smallCost, 0)
	if spend := usage(t, g).Spend; len(spend) != 2 {
		t.Errorf("the call that was made meanwhile is missing from %+v", spend)
	}
}

func TestUsageWorksWhileTheProxyRunsAndAfter(t *testing.T) {
	p := harness.StartProcess(t, fake.Start(t), operations+fmt.Sprintf(twoKeys, "")+budget("limit_usd: 25, strict: true")+fileStore(t))
	run := func(args ...string) string {
		t.Helper()
		command := exec.Command(harness.Binary(t), append([]string{"usage", "-c", p.ConfigPath}, args...)...)
		command.Env = []string{"FAKE=" + p.Fake.URL}
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	reply, _ := stalled(0)
	p.Fake.Queue(fake.Reply{Usage: small}, fake.Reply{Fault: fake.Reset}, reply)
	want(t, p.Chat(chat("plain", "hi", false), ann), 200)
	want(t, p.Chat(chat("plain", "hi", false), bob), 502)
	want(t, p.Post(executePath, execute("plain", "hi"), bob, async), 202)
	p.Fake.Await(t, 3)
	wantIn(t, gjson.Parse(run("--json")), "spend.#.key", `["ann","bob"]`, "spend.0.operation", "plain", "spend.0.model", "anthropic/claude-haiku-4-5",
		"spend.0.cost_usd", dollars(smallCost), "spend.0.input_tokens", "200", "spend.1.unconfirmed_usd", dollars(plainCeiling),
		"budgets.0.spent_usd", dollars(smallCost+plainCeiling), "budgets.0.held_usd", dollars(plainCeiling))

	p.Crash()
	wantIn(t, gjson.Parse(run("--json")), "spend.1.unconfirmed_calls", "2", "budgets.0.spent_usd", dollars(smallCost+2*plainCeiling), "budgets.0.held_usd", "0")
	table := strings.Join(strings.Fields(run()), " ")
	for _, row := range []string{
		fmt.Sprint("plain ann anthropic/claude-haiku-4-5 1 200 5 ", smallCost),
		fmt.Sprint("main total, strict $25.00 ", smallCost+2*plainCeiling, 2*plainCeiling),
	} {
		if !strings.Contains(table, row) {
			t.Errorf("no %q in %q", row, table)
		}
	}
}
