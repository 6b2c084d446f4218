package tools

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"toolgate/translate"
)

// What the model is shown of a result is bounded, in bytes, so that the ceiling is.
const (
	maxTitle    = 200
	maxShownURL = 1024
	maxSnippet  = 500
	maxHeading  = maxTitle + maxShownURL + 32 // with the number and the line ends

	// maxKeptReferences bounds what one turn hands to the next.
	maxKeptReferences = 100
)

// A Reference is a search result or a page, under the number by which the model cites it.
type Reference struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
	Title  string `json:"title,omitempty"`
	// Given marks a URL from the conversation's own messages. It may be private,
	// so it is handed on only to a conversation that has it too.
	Given bool `json:"given,omitempty"`

	snippet string
}

func (r *Reference) heading() string {
	return "[" + strconv.Itoa(r.Number) + "] " + r.Title + "\n" + clip(r.URL, maxShownURL) + "\n"
}

func (r *Reference) source() translate.Source { return translate.Source{URL: r.URL, Title: r.Title} }

// References returns the latest numbered results, for the session of the next turn.
func (s *Session) References() []Reference {
	s.lockReferences()
	defer s.mu.Unlock()
	kept := slices.Clone(s.references[max(0, len(s.references)-maxKeptReferences):])
	for i := range kept {
		kept[i].snippet = ""
	}
	return kept
}

// referLocked numbers a page, which makes it readable. A page keeps the number that it has.
func (s *Session) referLocked(address *url.URL, title, snippet string) Reference {
	link := address.String()
	i := slices.IndexFunc(s.references, func(r Reference) bool { return r.URL == link })
	if i < 0 {
		i = len(s.references)
		s.references = append(s.references, Reference{Number: 1, URL: link, Given: s.given.has(address)})
		if i > 0 {
			s.references[i].Number += s.references[i-1].Number
		}
	}
	r := &s.references[i]
	r.Title = cmp.Or(r.Title, oneLine(title, maxTitle), oneLine(address.Hostname(), maxTitle))
	r.snippet = cmp.Or(oneLine(snippet, maxSnippet), r.snippet)
	return *r
}

func (s *Session) numberedLocked(number int) (Reference, bool) {
	i, ok := slices.BinarySearchFunc(s.references, number, func(r Reference, n int) int { return cmp.Compare(r.Number, n) })
	if !ok {
		return Reference{}, false
	}
	return s.references[i], true
}

// oneLine keeps a title or a snippet from passing for another entry of the list.
func oneLine(s string, limit int) string {
	return strings.Clone(clip(strings.Join(strings.Fields(strings.ToValidUTF8(s, "\uFFFD")), " "), limit))
}

// marks matches the ways in which models write a citation: [1], [1, 2], [1-3], [^1], 【1】 and 【1†source】.
var marks = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\[【]\^?(\d{1,6}(?: ?[,;，、–-] ?\d{1,6})*)(?:†[^\]】\n]{0,40})?[\]】]`)
})

// Citations returns a citation for each of answer's references to a numbered
// result. Each covers the mark itself, counted in code points.
func (s *Session) Citations(answer string, wantsJSON bool) []translate.Citation {
	if !strings.ContainsAny(answer, "[【") {
		return nil
	}
	s.lockReferences()
	defer s.mu.Unlock()
	if len(s.references) == 0 {
		return nil
	}
	var citations []translate.Citation
	var counted, end int // a place in answer, in bytes and in code points
	for _, match := range marks().FindAllSubmatchIndex(prose(answer, wantsJSON), -1) {
		start := end + utf8.RuneCountInString(answer[counted:match[0]])
		counted, end = match[1], start+utf8.RuneCountInString(answer[match[0]:match[1]])
		for _, r := range s.citedLocked(answer[match[2]:match[3]]) {
			citations = append(citations, translate.Citation{URL: r.URL, Title: r.Title, CitedText: r.snippet, Start: start, End: end})
		}
	}
	return citations
}

// citedLocked returns the results in a list such as "1, 3-5". If a number is not
// a result's, the brackets hold something else, such as the interval [0, 1].
func (s *Session) citedLocked(list string) (cited []Reference) {
	for entry := range strings.FieldsFuncSeq(list, func(c rune) bool { return strings.ContainsRune(",;，、", c) }) {
		from, to, _ := strings.Cut(strings.ReplaceAll(entry, "–", "-"), "-")
		first, _ := strconv.Atoi(strings.TrimSpace(from))
		last, _ := strconv.Atoi(strings.TrimSpace(to))
		for number := first; number <= max(first, last); number++ {
			reference, ok := s.numberedLocked(number)
			if !ok {
				return nil
			}
			if !slices.Contains(cited, reference) {
				cited = append(cited, reference)
			}
		}
	}
	return cited
}
