package console

import (
	"net/http"
	"slices"
	"strings"

	"toolgate/internal/app"
	"toolgate/translate"
	"toolgate/translate/span"
)

type tryPage struct {
	Operations, Keys choice
	Request          string
}

func (v *visit) operationNames() (names []string) {
	for _, op := range v.live.Operations {
		names = append(names, op.Name)
	}
	return names
}

func (v *visit) try() view {
	var keys []string
	for _, key := range v.live.Keys {
		keys = append(keys, key.Name)
	}
	page := tryPage{
		Operations: newChoice("operation", "Operation", "", "By the request’s model", v.operationNames()...),
		Keys:       newChoice("key", "Send as", "", "No key", keys...),
	}
	// The example names a model that lands in the operation.
	offers := v.live.Offers(app.Caller{}, v.form.Get("operation"))
	model := "gpt-4o"
	if i := slices.IndexFunc(offers, func(m app.ModelInfo) bool { return m.ID == model }); i < 0 && len(offers) > 0 {
		model = offers[0].ID
	}
	var w span.Writer
	w.Object("").String("model", model).List("messages").Object("").String("role", "user").String("content", "What is the weather in Kyiv today?")
	page.Request = indentJSON(string(w.End().End().End().Value()))
	return view{"try", "try", "Try", page}
}

type explanation struct {
	app.Explanation
	URL, Body string
	Ignored   []string
	// Notes are the other warnings.
	Notes []translate.Warning
}

func (v *visit) explain() view {
	e := explanation{Explanation: v.live.Explain(v.ctx, []byte(v.form.Get("request")), v.form.Get("operation"))}
	if e.Request != nil {
		e.URL, e.Body = v.live.Conceal(e.Request.URL), v.live.Conceal(indentJSON(string(e.Request.Body)))
	}
	for _, warning := range e.Warnings {
		if warning.Code == translate.WarnIgnored {
			e.Ignored = warning.Keys
		} else {
			e.Notes = append(e.Notes, warning)
		}
	}
	return view{Template: "explanation", Data: e}
}

// searchSuggestions gives Google's HTML back as a document for a frame. It needs
// inline styles, which a srcdoc frame could not have under the page's own policy.
func (v *visit) searchSuggestions() Reply {
	policy := strings.Join([]string{
		"sandbox allow-popups allow-popups-to-escape-sandbox", "default-src 'none'", "style-src 'unsafe-inline'", "img-src data:",
		"form-action 'none'", "base-uri 'none'", "frame-ancestors 'self'",
	}, "; ")
	const head = `<!doctype html><meta name="color-scheme" content="light dark"><base target="_blank"><style>body{margin:2px}</style>`
	return Reply{http.StatusOK, contentHTML, policy, []byte(head + v.form.Get("html"))}
}
