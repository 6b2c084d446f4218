package budgets_test

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

// A limit of zero on a process's file size fails its writes as a full disk does.
func TestAFullDiskStopsOnlyWhatNeedsTheStore(t *testing.T) {
	p := harness.StartProcess(t, fake.Start(t), operations+budget("limit_usd: 1, strict: true, operations: [long]")+fileStore(t))
	g := p.Gateway
	g.Fake.Script(func(*fake.Request) fake.Reply { return fake.Reply{Usage: small} })
	want(t, g.Chat(chat("long", "hi", false)), 200)

	var room unix.Rlimit
	if err := unix.Prlimit(p.Pid, unix.RLIMIT_FSIZE, nil, &room); err != nil {
		t.Skip("the limit cannot be read here:", err)
	}
	allow := func(bytes uint64) {
		if err := unix.Prlimit(p.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: room.Max}, nil); err != nil {
			t.Fatal(err)
		}
	}
	allow(0)
	want(t, g.Chat(chat("long", "hi", false)), 503, "error.code", "store_unavailable")
	want(t, g.Chat(chat("plain", "hi", false), key), 503, "error.code", "store_unavailable")
	meanwhile := want(t, g.Chat(chat("plain", "hi", false)), 200)
	want(t, g.Get("/readyz"), 200)
	wantCalls(t, g.Fake, 2)
	eventually(t, "the log says so", func() bool { return strings.Contains(g.Logs(), "the store is failing") })

	allow(room.Cur)
	eventually(t, "the store is back", func() bool { return g.Chat(chat("long", "hi", false), key).Status == 200 })
	want(t, g.Get(executionPath(meanwhile)), 200, "status", "succeeded")
	g.Stop()
	wantBooked(t, g, 2*smallCost, 0)
	if spend := usage(t, g).Spend; len(spend) != 2 {
		t.Errorf("the call that was made meanwhile is missing from %+v", spend)
	}
}
