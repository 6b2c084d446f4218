// Package search asks DuckDuckGo, SearXNG or Brave for web results.
package search

import (
	"cmp"
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"toolgate/internal/tools/remote"
)

const (
	// Brave's limits on a query, which are the tightest of the three.
	maxQueryChars = 400
	maxQueryWords = 50

	maxAnswer = 2 << 20
)

// Config chooses and sets up a backend.
type Config struct {
	Backend    string // duckduckgo, searxng or brave
	BaseURL    string // "" for the backend's public address
	APIKey     string
	SafeSearch string // strict, moderate or off
}

// A Query is one search.
type Query struct {
	Text string
	// Sites and Country steer the backend. It may return other sites all the same.
	Sites   []string
	Country string // ISO 3166-1 alpha-2
}

// A Result is one page that was found, as the backend described it.
type Result struct {
	URL, Title, Snippet string
}

// An Engine searches on one backend.
type Engine struct {
	config Config
	server *remote.Backend
	ask    func(e *Engine, ctx context.Context, terms, country string) ([]Result, error)
}

// New returns the Engine that config describes.
func New(config Config) (_ *Engine, err error) {
	e := &Engine{config: config}
	var public string
	switch config.Backend {
	case "searxng":
		e.ask = (*Engine).searxng
	case "brave":
		e.ask, public = (*Engine).brave, "https://api.search.brave.com"
	default:
		e.ask, public = (*Engine).duckduckgo, "https://html.duckduckgo.com"
	}
	e.server, err = remote.NewBackend("the search backend", cmp.Or(config.BaseURL, public), maxAnswer)
	return e, err
}

// Search returns the first page of results, best first. Any error is a [*remote.Error].
func (e *Engine) Search(ctx context.Context, q Query) ([]Result, error) {
	terms := literal(q.Text)
	if terms == "" {
		return nil, remote.Fail(remote.InvalidInput, "query is empty")
	}
	if !fits(terms) {
		return nil, remote.Fail(remote.QueryTooLong, "a query may have %d characters and %d words", maxQueryChars, maxQueryWords)
	}
	if narrowed := terms + siteTerms(q.Sites); fits(narrowed) {
		terms = narrowed
	}
	return e.ask(e, ctx, terms, strings.ToUpper(q.Country))
}

// literal quotes the words that a backend would take as commands: !safeoff lifts
// SafeSearch, !!g and \word redirect, :fr and <3 set a language and a timeout.
func literal(query string) string {
	words := strings.FieldsFunc(query, func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) })
	for i, word := range words {
		if strings.ContainsAny(word[:1], `!:<\`) || strings.HasSuffix(word, "!") {
			words[i] = "'" + word + "'"
		}
	}
	return strings.Join(words, " ")
}

func siteTerms(sites []string) string {
	if len(sites) == 0 {
		return ""
	}
	return " site:" + strings.ReplaceAll(strings.Join(sites, " OR site:"), "*.", "")
}

func fits(terms string) bool {
	return utf8.RuneCountInString(terms) <= maxQueryChars && strings.Count(terms, " ") < maxQueryWords
}
