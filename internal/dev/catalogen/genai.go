package main

import (
	"encoding/json"
	"fmt"

	"toolgate/catalog"
	"toolgate/translate"
)

// genaiScript has genai-prices apply its own rules for names, dates and service tiers.
const genaiScript = `
import {calcPrice} from './dist/index.js'
const [date, ...names] = process.argv.slice(1), models = {}
for (const name of names) {
  const at = (providerId, priceContext) => calcPrice({}, name, {providerId, priceContext, timestamp: new Date(date)})
  const maker = ['anthropic', 'openai', 'google'].find(id => at(id))
  if (!maker) continue
  const {model, model_price: prices} = at(maker), tiers = {}
  for (const service_tier of ['flex', 'priority']) {
    const tier = at(maker, {service_tier}).model_price
    if (JSON.stringify(tier) !== JSON.stringify(prices)) tiers[service_tier] = tier
  }
  models[name] = {window: model.context_window, prices, tiers}
}
console.log(JSON.stringify(models))
`

type genaiModel struct {
	Window int
	Prices genaiPrices
	Tiers  map[string]genaiPrices
}

type genaiPrices map[string]genaiPrice

// A genaiPrice is a number, or a base with tiers.
type genaiPrice struct {
	Base  translate.USD
	Tiers []struct {
		Start int
		Price translate.USD
	}
}

func (p *genaiPrice) UnmarshalJSON(text []byte) error {
	type tiered genaiPrice
	if text[0] == '{' {
		return json.Unmarshal(text, (*tiered)(p))
	}
	return json.Unmarshal(text, &p.Base)
}

// readGenai returns the named models of genai-prices, which has more kinds of
// price and the older models, at the prices in force on date.
func readGenai(parent, date string, names []string) (map[string]catalog.Entry, string, error) {
	dir, credit, err := unpack(parent, "@pydantic/genai-prices")
	if err != nil {
		return nil, "", err
	}
	out, err := output(dir, "node", append([]string{"--input-type=module", "--eval", genaiScript, date}, names...)...)
	if err != nil {
		return nil, "", err
	}
	var models map[string]genaiModel
	if err := json.Unmarshal(out, &models); err != nil {
		return nil, "", fmt.Errorf("genai-prices: %w", err)
	}
	entries := map[string]catalog.Entry{}
	for name, m := range models {
		entries[name] = m.entry()
	}
	return entries, credit, nil
}

func (m genaiModel) entry() catalog.Entry {
	e := catalog.Entry{ContextWindow: given(m.Window), Prices: m.Prices.entry()}
	e.Prices.ServiceTiers = map[string]*catalog.PriceEntry{}
	for name, tier := range m.Tiers {
		e.Prices.ServiceTiers[name] = tier.entry()
	}
	return e
}

func (ps genaiPrices) entry() *catalog.PriceEntry {
	base, long := &catalog.PriceEntry{Output: new(translate.USD)}, &catalog.PriceEntry{} // embeddings state no output price
	keys := []string{"input", "output", "cache_read", "cache_write", "cache_write_1h", "input_audio", "output_audio"}
	for i, key := range keys {
		price, ok := ps[key+"_mtok"]
		if !ok {
			continue
		}
		*rates(base)[i] = &price.Base
		for _, tier := range price.Tiers {
			*rates(long)[i], long.Above, base.LongContext = &tier.Price, &tier.Start, long
		}
	}
	return base
}
