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
	isPage     map[string]bool // by URL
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
			if g.isPage[read.URL] {
				continue
			}
			p := page{url: strings.Clone(read.URL)}
			if read.Status == "URL_RETRIEVAL_STATUS_SUCCESS" {
				c.d.usage.Fetches++
			} else {
				p.failure = cmp.Or(errorCode(read.Status, "URL_RETRIEVAL_STATUS_"), "error")
			}
			if g.isPage == nil {
				g.isPage = make(map[string]bool)
			}
			g.pages, g.isPage[p.url] = append(g.pages, p), true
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
	if !c.d.whole {
		parts = nil // in a stream, offsets count from the start of the answer
	}
	starts := make([]int, len(parts)+1)
	for i, p := range parts {
		if starts[i+1] = starts[i]; !p.Thought {
			starts[i+1] += len(p.Text.Unquote())
		}
	}
	for _, support := range report.Supports {
		segment := support.Segment
		before := starts[max(0, min(segment.Part, len(parts)))]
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
	titles, others := g.sources()
	fetches := make([]translate.ToolUse, len(g.pages))
	for i, p := range g.pages {
		fetches[i] = translate.ToolUse{ID: g.fetchID, Kind: translate.WebFetch, Reported: true, Error: p.failure}
		if p.failure == "" {
			fetches[i].Sources = []translate.Source{{URL: p.url, Title: titles[p.url]}}
		}
	}
	searched := g.searchID != "" || len(g.queries) > 0 || g.entryPoint != ""
	switch {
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

// sources returns the title of each link by its URL and, each once, the links that are not pages of URL context.
func (g *grounding) sources() (titles map[string]string, others []translate.Source) {
	titles = make(map[string]string, len(g.links))
	for _, l := range g.links {
		if _, seen := titles[l.URL]; seen || l.URL == "" {
			continue
		}
		if titles[l.URL] = l.Title; !g.isPage[l.URL] {
			others = append(others, translate.Source{URL: l.URL, Title: l.Title})
		}
	}
	return titles, others
}
