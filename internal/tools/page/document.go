package page

import (
	"cmp"
	"context"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/html/charset"

	"toolgate/internal/tools/remote"
)

// A document is a download.
type document struct {
	url         *url.URL // after redirects
	contentType string
	body        []byte
}

func (d *document) convert(ctx context.Context, enough int) (page Page, err error) {
	switch kind := d.mediaType(); {
	case kind == "application/pdf":
		page, err = fromPDF(ctx, d.body, enough)
	case kind == "text/html", kind == "application/xhtml+xml":
		page, err = fromHTML(ctx, d.text(d.contentType), d.url, enough)
	case isText(kind):
		// HTML's <meta> and its default of Windows-1252 are not for JSON and other text.
		_, parameters, _ := mime.ParseMediaType(d.contentType)
		page.Text = d.text("text/plain; charset=" + cmp.Or(parameters["charset"], "utf-8"))
	default:
		err = remote.Fail(remote.Unsupported, "the content is not HTML, text, JSON or PDF")
	}
	if err == nil && strings.TrimSpace(page.Text) == "" {
		err = remote.Fail(remote.Unreadable, "the page has no text; it may be a scan, or need a browser to run its scripts")
	}
	return page, err
}

func (d *document) mediaType() string {
	kind, _, _ := mime.ParseMediaType(d.contentType)
	if kind == "" || strings.HasSuffix(kind, "/octet-stream") {
		kind, _, _ = mime.ParseMediaType(http.DetectContentType(d.body))
	}
	return kind
}

func isText(mediaType string) bool {
	switch mediaType[strings.LastIndexAny(mediaType, "/+")+1:] {
	case "json", "x-ndjson", "xml", "yaml", "x-yaml", "toml", "javascript":
		return true
	}
	return strings.HasPrefix(mediaType, "text/")
}

// text returns the body as UTF-8.
func (d *document) text(contentType string) string {
	encoding, _, _ := charset.DetermineEncoding(d.body, contentType)
	text, _ := encoding.NewDecoder().Bytes(d.body) // decoders replace what they cannot read
	return strings.TrimPrefix(string(text), "\uFEFF")
}
