package responses

import (
	"strings"

	"toolgate/translate"
	"toolgate/translate/span"
)

// outputNotCarried is the error of a tool whose output, an image, has no place in an answer.
const outputNotCarried = "output_not_supported"

// A searchAction is a search, or the opening or scanning of a page that one found.
type searchAction struct {
	Type    string   `json:"type"`
	Query   string   `json:"query"`
	Queries []string `json:"queries"`
	URL     string   `json:"url"`
	Pattern string   `json:"pattern"`
	Sources []struct {
		URL   string `json:"url"` // a feed such as the weather has none
		Title string `json:"title"`
	} `json:"sources"`
}

type codeOutput struct {
	Type string `json:"type"`
	Logs string `json:"logs"`
}

func (d *decoder) use(use translate.ToolUse) {
	d.emit(translate.Event{Kind: translate.EventToolUse, ToolUse: &use})
}

func (d *decoder) searched(item *outputItem) {
	action := &item.Action
	use := translate.ToolUse{ID: item.ID, Kind: translate.WebSearch, Queries: action.Queries}
	if len(use.Queries) == 0 && action.Query != "" {
		use.Queries = []string{action.Query}
	}
	if action.URL != "" {
		use.Sources = append(use.Sources, translate.Source{URL: action.URL})
	}
	for _, source := range action.Sources {
		if source.URL != "" {
			use.Sources = append(use.Sources, translate.Source{URL: source.URL, Title: source.Title})
		}
	}
	switch {
	case item.Status == "failed":
		use.Error = "failed"
	case action.Type == "search" || action.Type == "": // opening a page is free
		d.searches++
	}
	d.use(use)
}

// searchToReplay returns a search as a later request shows it to the model, so
// that the reasoning before it keeps its following item. It has no id, which
// would point to a stored item.
func (item *outputItem) searchToReplay() span.Raw {
	var w span.Writer
	w.Object("").Text("type", "web_search_call").OptString("status", item.Status)
	if action := &item.Action; action.Type != "" {
		w.Object("action").String("type", action.Type).OptString("query", action.Query).OptStrings("queries", action.Queries).
			OptString("url", action.URL).OptString("pattern", action.Pattern).End()
	}
	return w.End().Value()
}

func (d *decoder) ranCode(item *outputItem) {
	use := translate.ToolUse{ID: item.ID, Kind: translate.CodeExecution, Code: item.Code}
	var logs strings.Builder
	for _, output := range item.Outputs {
		if logs.WriteString(output.Logs); output.Type == "image" {
			use.Error = outputNotCarried
		}
	}
	if item.Status == "failed" {
		use.Error = "failed"
	}
	use.Output = logs.String()
	d.use(use)
}
