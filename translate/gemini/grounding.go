package gemini

import (
	"cmp"
	"slices"
	"strings"

	"toolgate/translate"
	"toolgate/translate/span"
)

type groundingReport struct {
	Queries    []string `json:"webSearchQueries"`
	EntryPoint struct {
		HTML span.Text `json:"renderedContent"`
	} `json:"searchEntryPoint"`
	Chunks []struct {
		Web link `json:"web"`
	} `json:"groundingChunks"`
	Supports []struct {
		Chunks  []int `json:"groundingChunkIndices"`
		Segment struct {
			Part  int    `json:"partIndex"`
			Start int    `json:"startIndex"`
			End   int    `json:"endIndex"`
			Text  string `json:"text"`
		} `json:"segment"`
	} `json:"groundingSupports"`
}

type link struct {
	URL   string `json:"uri"`
	Title string `json:"title"`
}

func (l link) clone() link { return link{strings.Clone(l.URL), strings.Clone(l.Title)} }

type urlContextReport struct {
	Pages []struct {
		URL    string `json:"retrievedUrl"`
		Status string `json:"urlRetrievalStatus"`
	} `json:"urlMetadata"`
}

// A recitationReport names pages that the answer quotes at length. No tool is involved.
type recitationReport struct {
	Gemini []recitation `json:"citationSources"`
	Vertex []recitation `json:"citations"`
}

type recitation struct {
	link
	Start int `json:"startIndex"`
	End   int `json:"endIndex"`
}

// grounding gathers what a choice's chunks say about the web. It is passed on at
// the end, because the chunks split and repeat it, and it points into all the text.
type grounding struct {
	searchID, fetchID string // of the latest invocations, if Gemini showed any

	queries    []string
	entryPoint span.Text
	links      []link // supports count them across chunks
	pages      []page
	claims     []claim
}

// A page is one that URL context tried to read.
type page struct{ url, failure string }

func (c *choice) collectGrounding(more *candidate) {
	g := &c.grounding
	if report := more.Grounding; report != nil {
		c.collectSearch(report, more.Content.Parts)
	}
	if report := more.URLContext; report != nil {
		for _, read := range report.Pages {
			if slices.ContainsFunc(g.pages, func(p page) bool { return p.url == read.URL }) {
				continue
			}
			p := page{url: strings.Clone(read.URL)}
			if read.Status == "URL_RETRIEVAL_STATUS_SUCCESS" {
				c.d.usage.Fetches++
			} else {
				p.failure = cmp.Or(errorCode(read.Status, "URL_RETRIEVAL_STATUS_"), "error")
			}
			g.pages = append(g.pages, p)
		}
	}
	if report := more.Recitations; report != nil {
		for _, quoted := range slices.Concat(report.Gemini, report.Vertex) {
			g.claims = append(g.claims, claim{link: quoted.clone(), start: quoted.Start, end: quoted.End})
		}
	}
}

func (c *choice) collectSearch(report *groundingReport, parts []part) {
	g := &c.grounding
	g.queries = append(g.queries, c.d.newQueries(report.Queries)...)
	if html := report.EntryPoint.HTML; html != "" {
		g.entryPoint = html.Clone()
	}
	for _, chunk := range report.Chunks {
		g.links = append(g.links, chunk.Web.clone())
	}
	for _, support := range report.Supports {
		segment, before := support.Segment, 0
		if c.d.whole { // in a stream, offsets count from the start of the answer
			for _, p := range parts[:max(0, min(segment.Part, len(parts)))] {
				if !p.Thought {
					before += len(p.Text.Unquote())
				}
			}
		}
		text := strings.Clone(segment.Text)
		for _, i := range support.Chunks {
			if i >= 0 && i < len(g.links) {
				g.claims = append(g.claims, claim{link: g.links[i], text: text, start: before + segment.Start, end: before + segment.End})
			}
		}
	}
}

// reportGrounding passes on the search, the pages and the citations of a finished choice.
func (c *choice) reportGrounding() {
	g := &c.grounding
	fetches := make([]translate.ToolUse, len(g.pages))
	for i, p := range g.pages {
		fetches[i] = translate.ToolUse{ID: g.fetchID, Kind: translate.WebFetch, Reported: true, Error: p.failure}
		if p.failure == "" {
			fetches[i].Sources = []translate.Source{{URL: p.url, Title: g.title(p.url)}}
		}
	}
	searched := g.searchID != "" || len(g.queries) > 0 || g.entryPoint != ""
	switch others := g.otherSources(); {
	case !searched && len(fetches) > 0: // pages, under the addresses that they redirect to
		fetches[0].Sources = append(fetches[0].Sources, others...)
	case searched || len(others) > 0:
		c.use(translate.ToolUse{
			ID: g.searchID, Kind: translate.WebSearch, Reported: true,
			Queries: g.queries, Sources: others, EntryPoint: g.entryPoint,
		})
	}
	for _, fetch := range fetches {
		c.use(fetch)
	}
	c.cite(g.claims)
}

func (g *grounding) title(url string) string {
	if i := slices.IndexFunc(g.links, func(l link) bool { return l.URL == url }); i >= 0 {
		return g.links[i].Title
	}
	return ""
}

// otherSources returns the links that are not pages of URL context, each once.
func (g *grounding) otherSources() (sources []translate.Source) {
	seen := map[string]bool{"": true}
	for _, p := range g.pages {
		seen[p.url] = true
	}
	for _, l := range g.links {
		if !seen[l.URL] {
			seen[l.URL], sources = true, append(sources, translate.Source{URL: l.URL, Title: l.Title})
		}
	}
	return sources
}
