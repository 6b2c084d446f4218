package config

import (
	"cmp"
	"slices"
	"strings"

	"toolgate/internal/upstream"
)

// concealed stands in for a secret.
const concealed = "‹secret›"

// Conceal returns text without the configuration's secrets. It is for text that
// has no business holding one, such as an operation's instructions.
func (c *Config) Conceal(text string) string {
	// Local servers are given a short word, or their own name, in place of a key.
	const shortest = 8
	for _, secret := range slices.SortedFunc(slices.Values(c.secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(secret) >= shortest && !slices.ContainsFunc(c.Providers, func(p upstream.Provider) bool { return p.Name == secret }) {
			text = strings.ReplaceAll(text, secret, concealed)
		}
	}
	return text
}
