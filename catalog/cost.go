package catalog

import (
	"toolgate/translate"
)

// Cost returns the price of one provider response. Price each part of a continued
// answer by itself: the long-context tier and a fee per request go by the part.
//
// If a price is unknown, known is false and cost is the least that was billed.
// Cost reads only the Builtins and Params of call, which is nil for an embedding.
func (m *Model) Cost(call *translate.Call, usage translate.Usage) (cost translate.USD, known bool) {
	if m.Prices == nil {
		return 0, false
	}
	tier, input := usage.ServiceTier, usage.Input
	if call != nil {
		if asked := call.Params.Word(translate.ServiceTier); tier == "" && asked != flexTier {
			tier = asked
		}
		if m.resultsAreFree(call.Builtins) {
			input -= usage.ToolInput
		}
	}
	p, known := m.Prices.atServiceTier(tier)
	p = p.atInput(m, input)

	var b bill
	rest := tokenCount(input)
	written := rest.take(usage.CacheWrite)
	b.tokens(p.CacheWrite1h, int(written.take(usage.CacheWrite1h)))
	b.tokens(p.CacheWrite, int(written))
	b.tokens(p.CacheRead, int(rest.take(usage.CacheRead)))
	b.tokens(p.AudioInput, int(rest.take(usage.AudioInput)))
	b.tokens(p.Input, int(rest))

	rest = tokenCount(usage.Output)
	b.tokens(p.AudioOutput, int(rest.take(usage.AudioOutput)))
	b.tokens(p.Output, int(rest))

	searches := usage.Searches
	if m.AlwaysSearches {
		searches = max(searches, 1)
	}
	if search := m.Tools[translate.WebSearch]; search != nil && searches > 0 {
		if search.Billing == PerRequest {
			searches = 1
		}
		b.fees(search.Price, searches, 1)
		known = known && !search.unpriced()
	}
	return b.total(), known
}

// A tokenCount is a total from which parts are taken, so that no token is priced twice.
type tokenCount int

func (c *tokenCount) take(part int) tokenCount {
	taken := max(min(*c, tokenCount(part)), 0)
	*c -= taken
	return taken
}

// resultsAreFree reports whether there are tools and none has its results billed.
// Gemini has one counter for all of them, so one that is billed decides.
func (m *Model) resultsAreFree(builtins []translate.Builtin) bool {
	for i := range builtins {
		if tool := m.Tools[builtins[i].Kind]; tool == nil || !tool.FreeResults {
			return false
		}
	}
	return len(builtins) > 0
}

func (t *Tool) unpriced() bool { return t.Billing != "" && t.Price == 0 }
