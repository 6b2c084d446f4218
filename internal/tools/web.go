package tools

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"toolgate/internal/tools/remote"
	"toolgate/internal/tools/search"
	"toolgate/policy"
	"toolgate/translate"
)

func (s *Session) search(ctx context.Context, tool *translate.Builtin, text string, result *Result) error {
	settings := &s.box.WebSearch
	ctx, cancel := context.WithTimeout(ctx, settings.Timeout)
	defer cancel()
	query := search.Query{Text: text, Sites: tool.Allowed}
	if tool.Location != nil {
		query.Country = tool.Location.Country
	}
	if text != "" {
		result.Use.Queries = []string{text}
	}
	found, err := s.box.engine.Search(ctx, query)
	if err != nil {
		return err
	}

	s.lockReferences() // for the whole list, so that its numbers are consecutive
	defer s.mu.Unlock()
	var entries []string
	for _, hit := range found {
		address, ok := canonicalURL(hit.URL)
		if !ok || len(address.String()) > maxShownURL || !policy.Reaches(tool, address.Hostname()) ||
			slices.ContainsFunc(result.Use.Sources, func(seen translate.Source) bool { return seen.URL == address.String() }) {
			continue
		}
		reference := s.referLocked(address, hit.Title, hit.Snippet)
		result.Use.Sources = append(result.Use.Sources, reference.source())
		if entries = append(entries, reference.heading()+reference.snippet); len(entries) == settings.MaxResults {
			break
		}
	}
	result.Text = "No results."
	if entries != nil {
		result.Text = strings.Join(entries, "\n\n")
	}
	return nil
}

func (s *Session) fetch(ctx context.Context, tool *translate.Builtin, target string, result *Result) error {
	address, err := s.resolve(target)
	if err != nil {
		return err
	}
	limit := s.box.contentLimit(tool)
	page, err := s.box.reader.Read(ctx, address, func(host string) bool { return policy.Reaches(tool, host) }, limit)
	if err != nil {
		return err
	}

	s.lockReferences()
	reference := s.referLocked(address, page.Title, "")
	s.mu.Unlock()
	result.Use.Sources = []translate.Source{reference.source()}
	result.Text = reference.heading() + "\n" + clip(page.Text, limit)
	result.Truncated = page.Partial || len(page.Text) > limit
	return nil
}

// resolve returns the known URL that the model means by target.
func (s *Session) resolve(target string) (*url.URL, error) {
	s.lockReferences()
	defer s.mu.Unlock()
	if number, err := strconv.Atoi(strings.Trim(target, "[]")); err == nil {
		reference, ok := s.numberedLocked(number)
		if !ok {
			return nil, remote.Fail(remote.InvalidInput, "no result has the number %d", number)
		}
		target = reference.URL
	}
	if schemeStarts(target) == nil && startsWithSite(target) {
		target = "https://" + target
	}
	address, ok := canonicalURL(target)
	if !ok {
		return nil, remote.Fail(remote.InvalidInput, "url must be an http or https URL, or the number of a result")
	}
	if !s.mayReadLocked(address) {
		return nil, remote.Fail(remote.UnknownURL, "only a URL that the user gave or that a search returned can be read, with nothing changed or added")
	}
	return address, nil
}
