package catalog_test

import (
	"math"
	"testing"

	"toolgate/translate"
)

func TestCost(t *testing.T) {
	type usage = translate.Usage
	for _, test := range []struct {
		name, model string
		call        *translate.Call
		usage       usage
		want        string
		unknown     bool
	}{
		// 1000·2.5 + 100·10
		{"plain", "gpt-4o", call(), usage{Input: 1000, Output: 100}, "0.0035", false},
		// 10·1 + 1000·1.25 + 500·0.1
		{"each cached token once", "claude-haiku-4-5", call(), usage{Input: 1510, CacheWrite: 1000, CacheRead: 500}, "0.00131", false},
		// 600·1.25 + 400·2
		{"one-hour writes", "claude-haiku-4-5", call(), usage{Input: 1000, CacheWrite: 1000, CacheWrite1h: 400}, "0.00155", false},
		// 1000·2·2
		{"one-hour writes by the rule", "claude-sonnet-5-6", call(), usage{Input: 1000, CacheWrite: 1000, CacheWrite1h: 1000}, "0.004", false},
		// 100·4 + 2000·5
		{"OpenAI's cache writes", "gpt-5.6-sol", call(), usage{Input: 2100, CacheWrite: 2000}, "0.0104", false},
		// 120·2.5
		{"thoughts are output", "gemini-2.5-flash", call(), usage{Output: 120, Reasoning: 100}, "0.0003", false},
		// 40·2.5 + 60·32 + 10·10 + 90·64
		{"audio", "gpt-audio", call(), usage{Input: 100, AudioInput: 60, Output: 100, AudioOutput: 90}, "0.00788", false},
		// 200,000·1.25 + 1000·10, and then 200,001·2.5 + 1000·15
		{"at the threshold", "gemini-2.5-pro", call(), usage{Input: 200000, Output: 1000}, "0.26", false},
		{"long context", "gemini-2.5-pro", call(), usage{Input: 200001, Output: 1000}, "0.5150025", false},
		// 400,000·3 + 10 searches: no round was longer than the window of 200,000
		{"summed rounds", "claude-sonnet-4-5", call(search(10)), usage{Input: 400000, Searches: 10}, "1.3", false},
		// 1000·0.625 + 100·5, and 1000·2.5 + 100·20
		{"flex", "gpt-5", call(), usage{Input: 1000, Output: 100, ServiceTier: "flex"}, "0.001125", false},
		{"priority, not reported", "gpt-5", call(tier("priority")), usage{Input: 1000, Output: 100}, "0.0045", false},
		{"priority, downgraded", "gpt-5", call(tier("priority")), usage{Input: 1000, Output: 100, ServiceTier: "default"}, "0.00225", false},
		{"unknown tier", "gpt-5", call(), usage{Input: 1000, Output: 100, ServiceTier: "scale"}, "0.00225", true},
		// 0.0625 a million is 62.5 billionths
		{"rounded up", "gpt-5", call(), usage{Input: 1, CacheRead: 1, ServiceTier: "flex"}, "0.000000063", false},
		{"Claude's searches", "claude-haiku-4-5", call(search(5), fetch(5)), usage{Input: 1000, Searches: 3, Fetches: 2}, "0.031", false},
		{"Azure's searches", "azure/gpt-4o", call(search(5)), usage{Searches: 2}, "0.028", false},
		// 100·0.3 + 100·2.5 + one fee
		{"grounded once", "gemini-2.5-flash", call(search(0)), usage{Input: 600, ToolInput: 500, Output: 100, Searches: 4}, "0.03528", false},
		{"not grounded", "gemini-2.5-flash", call(search(0)), usage{Input: 100}, "0.00003", false},
		{"pages are input", "gemini-2.5-flash", call(search(0), fetch(0)), usage{Input: 600, ToolInput: 500}, "0.00018", false},
		{"two queries", "gemini-3.5-flash", call(search(0)), usage{Searches: 2}, "0.028", false},
		{"many queries", "gemini-3.5-flash", call(search(0)), usage{Searches: 120}, "1.68", false},
		{"search with no price", "gpt-4o-search-preview", call(search(0)), usage{Input: 1000}, "0.0025", true},
		{"embedding", "text-embedding-3-small", nil, usage{Input: 1000}, "0.00002", false},
		{"unknown model", "gpt-9", call(), usage{Input: 1000}, "0", true},
		{"parts above their total", "gpt-4o", call(), usage{Input: 100, CacheRead: 500, Output: -5}, "0.000125", false},
		{"no overflow", "o1-pro", call(), usage{Input: math.MaxInt, Output: math.MaxInt}, "1000000", false},
	} {
		if test.call != nil {
			test.call.Messages = nil
		}
		got, known := resolve(t, stock(), test.model).Cost(test.call, test.usage)
		if got != usd(t, test.want) || known == test.unknown {
			t.Errorf("%s: %s, known %v; want %s", test.name, got.JSON(), known, test.want)
		}
	}
}
