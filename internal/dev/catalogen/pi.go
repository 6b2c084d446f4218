package main

import (
	"path/filepath"
	"strings"

	"toolgate/catalog"
	"toolgate/translate"
)

type piModel struct {
	ContextWindow, MaxTokens int
	Cost                     piCost
}

type piCost struct {
	Input, Output, CacheRead, CacheWrite translate.USD
	InputTokensAbove                     int
	Tiers                                []piCost
}

// readPi returns the chat models of pi-ai, the fresher data set, by name.
func readPi(parent string) (map[string]catalog.Entry, string, error) {
	dir, credit, err := unpack(parent, "@earendil-works/pi-ai")
	if err != nil {
		return nil, "", err
	}
	entries := map[string]catalog.Entry{}
	for _, maker := range []string{"anthropic", "openai", "google"} {
		var byAPI map[string]map[string]piModel
		if err := readJSON(filepath.Join(dir, "dist/providers/data", maker+".json"), &byAPI); err != nil {
			return nil, "", err
		}
		for _, models := range byAPI {
			for key, m := range models {
				// A classifier has the name of a chat model and other prices.
				if name, ok := strings.CutPrefix(key, "chat:"); ok {
					entries[name] = m.entry()
				}
			}
		}
	}
	return entries, credit, nil
}

func (m piModel) entry() catalog.Entry {
	e := catalog.Entry{ContextWindow: given(m.ContextWindow), MaxOutputTokens: given(m.MaxTokens), Prices: m.Cost.entry()}
	for _, tier := range m.Cost.Tiers {
		e.Prices.LongContext = tier.entry()
		if tier.InputTokensAbove == m.ContextWindow {
			e.ContextWindow = nil // not the window, but where pi stops to stay in the cheaper tier
		}
	}
	return e
}

func (c piCost) entry() *catalog.PriceEntry {
	return &catalog.PriceEntry{
		Input: &c.Input, Output: &c.Output, CacheRead: given(c.CacheRead), CacheWrite: given(c.CacheWrite),
		Above: given(c.InputTokensAbove),
	}
}

// given reads zero as absent.
func given[T int | translate.USD](value T) *T {
	if value == 0 {
		return nil
	}
	return &value
}
