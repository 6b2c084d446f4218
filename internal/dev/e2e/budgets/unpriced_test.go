package budgets_test

import (
	"testing"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

func TestCacheWriteWithNoKnownPriceHasNoCost(t *testing.T) {
	g := harness.Start(t, "")
	for ttl, known := range map[string]bool{"30m": true, "12h": false} {
		g.Fake.Queue(fake.Reply{Usage: &fake.Usage{Input: 10, CacheWrite: 2000, Output: 5}})
		reply := g.Chat(`{"model": "gpt-5.6-sol", "messages": [{"role": "user", "content": [
			{"type": "text", "text": "Hi", "prompt_cache_breakpoint": {"mode": "explicit", "ttl": "` + ttl + `"}}]}]}`)
		if cost := reply.Get("usage.cost"); !cost.Exists() || (cost.Raw != "null") != known {
			t.Errorf("%s: got %s", ttl, reply.Body)
		}
	}
}
