package search

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"

	"toolgate/internal/tools/remote"
)

// duckRegions are values of the kl parameter: a country and a language.
const duckRegions = "ar-es at-de au-en be-fr br-pt ca-en ch-de cl-es cn-zh co-es cz-cs de-de dk-da es-es fi-fi fr-fr gr-el " +
	"hk-tzh hu-hu ie-en in-en it-it jp-jp kr-kr mx-es nl-nl no-no nz-en pl-pl pt-pt ro-ro ru-ru se-sv tr-tr tw-tzh ua-uk uk-en us-en za-en"

var duckSafety = map[string]string{"strict": "1", "moderate": "-1", "off": "-2"}

// duckduckgo posts the form of the site's version without JavaScript.
func (e *Engine) duckduckgo(ctx context.Context, terms, country string) ([]Result, error) {
	form := url.Values{"q": {terms}, "b": {""}, "kl": {duckRegion(country)}, "kp": {duckSafety[e.config.SafeSearch]}}
	status, body, err := e.server.Do(ctx, formRequest("/html/", form))
	if err != nil {
		return nil, err
	}
	page, err := html.Parse(bytes.NewReader(body))
	switch {
	case err != nil:
		return nil, e.server.Garbled()
	case status == http.StatusAccepted || dom.QuerySelector(page, "#challenge-form, .anomaly-modal__modal") != nil:
		return nil, remote.Fail(remote.TooManyRequests, "the search backend is blocking automated searches for now")
	case status != http.StatusOK:
		return nil, e.server.Refusal(status)
	}

	var results []Result
	ended := dom.QuerySelector(page, ".no-results, .result--no-result") != nil
	for _, entry := range dom.QuerySelectorAll(page, ".result:not(.result--ad)") {
		link := dom.QuerySelector(entry, "a.result__a")
		if link == nil {
			continue
		}
		result := Result{URL: duckTarget(dom.GetAttribute(link, "href")), Title: dom.TextContent(link)}
		// A list may end in a link to the same search at Google. That URL is the model's own writing.
		if strings.HasPrefix(result.URL, "http://www.google.com/search?q=") {
			ended = true
			continue
		}
		if snippet := dom.QuerySelector(entry, ".result__snippet"); snippet != nil {
			result.Snippet = dom.TextContent(snippet)
		}
		results = append(results, result)
	}
	if results == nil && !ended {
		return nil, e.server.Garbled() // perhaps a new kind of block page
	}
	return results, nil
}

func formRequest(path string, form url.Values) remote.Request {
	// net/http does not send this header, but repeats a POST that has it if a kept connection turns out closed.
	repeatable := http.Header{"Idempotency-Key": nil}
	return remote.Request{Path: path, Header: repeatable, ContentType: "application/x-www-form-urlencoded", Body: strings.NewReader(form.Encode())}
}

func duckRegion(country string) string {
	prefix := strings.ToLower(strings.Replace(country, "GB", "UK", 1)) + "-"
	regions := strings.Fields(duckRegions)
	if i := slices.IndexFunc(regions, func(region string) bool { return strings.HasPrefix(region, prefix) }); i >= 0 {
		return regions[i]
	}
	return "wt-wt"
}

// duckTarget unwraps a link of the form //duckduckgo.com/l/?uddg=TARGET.
func duckTarget(href string) string {
	if link, err := url.Parse(href); err == nil && link.Path == "/l/" && link.Query().Has("uddg") {
		return link.Query().Get("uddg")
	}
	return href
}
