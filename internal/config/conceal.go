package config

import (
	"cmp"
	"slices"
	"strings"

	"toolgate/internal/upstream"
	"toolgate/translate/span"
)

const (
	// concealed stands in for a secret.
	concealed = "‹secret›"
	// shortestSecret leaves alone the word that a local server is given in place of a key.
	shortestSecret = 8
)

// Conceal returns text without the configuration's secrets. It is for text that
// has no business holding one, such as an operation's instructions.
func (c *Config) Conceal(text string) string { return c.conceal(text, c.secrets) }

// ConcealRequest is like [Config.Conceal] for a provider's request, which also has
// what variables put into instructions and descriptions. Any of that may be secret.
func (c *Config) ConcealRequest(text string) string {
	return c.conceal(text, slices.Concat(c.secrets, c.interpolated))
}

func (c *Config) conceal(text string, secrets []string) string {
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(secret) >= shortestSecret && !slices.ContainsFunc(c.Providers, func(p upstream.Provider) bool { return p.Name == secret }) {
			text = strings.NewReplacer(secret, concealed, string(span.Quote(secret)), concealed).Replace(text)
		}
	}
	return text
}

// noteInterpolated finds the values of the variables in an operation's free text, at or below n.
func (l *loader) noteInterpolated(n *node, free bool) {
	if n == nil {
		return
	}
	if free && n.written != n.text {
		for _, match := range variable.FindAllStringSubmatch(n.written, -1) {
			if !strings.HasPrefix(match[0], "$$") { // or a form could test guesses at any variable
				l.interpolated = append(l.interpolated, l.env(match[1]))
			}
		}
	}
	for _, c := range n.children {
		l.noteInterpolated(c.node, free || c.name == "instructions" || c.name == "description" || slices.Contains(schemaKeys, c.name))
	}
}
