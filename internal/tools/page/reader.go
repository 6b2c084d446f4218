// Package page reads a public web page, text or PDF as text for a model.
// Whatever a site sends, the time and memory that a read takes are bounded.
package page

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"code.dny.dev/ssrf"

	"toolgate/internal/tools/remote"
)

const (
	userAgent    = "toolgate/web_read"
	accepted     = "text/html, application/xhtml+xml, text/markdown, text/plain, application/json, application/pdf, */*;q=0.5"
	maxRedirects = 10
)

// Limits bound what a [Reader] does.
type Limits struct {
	MaxDownload   int
	MaxConcurrent int
	// Timeout spans the download and the conversion. A read may wait as long again in the queue.
	Timeout      time.Duration
	AllowPrivate bool
}

// A Page is what was read.
type Page struct {
	Title, Text string
	// Partial is set when the document goes on beyond Text.
	Partial bool
}

// A Reader reads pages, a few at a time.
type Reader struct {
	limits    Limits
	slots     chan struct{}
	dialer    *net.Dialer
	transport *http.Transport
}

// NewReader returns a Reader. It uses no HTTP proxy, behind which the address
// guard would see only the proxy.
func NewReader(limits Limits) *Reader {
	r := &Reader{limits: limits, slots: make(chan struct{}, limits.MaxConcurrent), dialer: &net.Dialer{}, transport: remote.NewTransport()}
	if !limits.AllowPrivate {
		// Control runs between the lookup and the connection, so the address
		// that it checks is the one dialled.
		r.dialer.Control = ssrf.New(ssrf.WithAnyPort()).Safe
	}
	r.transport.DialContext = r.dialer.DialContext
	return r
}

// Read returns the page at target, if reaches admits the host of every hop. It
// may stop once it has enough bytes of text. Any error is a [*remote.Error].
func (r *Reader) Read(ctx context.Context, target *url.URL, reaches func(host string) bool, enough int) (Page, error) {
	if err := admit(target, reaches); err != nil {
		return Page{}, err
	}
	if !r.takeSlot(ctx) {
		return Page{}, remote.Fail(remote.TooManyRequests, "too many pages are being read at once")
	}
	ctx, cancel := context.WithTimeout(ctx, r.limits.Timeout)
	defer cancel()

	// Not every step of a conversion can be interrupted. One that overruns is
	// left to finish and keeps its slot, so that memory stays bounded.
	var page Page
	done := make(chan error, 1)
	go func() {
		defer func() { <-r.slots }()
		done <- r.read(ctx, target, reaches, enough, &page)
	}()
	var err error
	select {
	case err = <-done:
		if err == nil {
			return page, nil
		}
	case <-ctx.Done():
	}
	return Page{}, remote.Explain(ctx, err, remote.NotAccessible, "the page could not be downloaded")
}

func (r *Reader) takeSlot(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, r.limits.Timeout)
	defer cancel()
	select {
	case r.slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (r *Reader) read(ctx context.Context, target *url.URL, reaches func(string) bool, enough int, page *Page) (err error) {
	defer func() {
		if recover() != nil { // its value may quote the page
			err = remote.Fail(remote.Unreadable, "the page is malformed")
		}
	}()
	doc, err := r.download(ctx, target, reaches)
	if err != nil {
		return err
	}
	*page, err = doc.convert(ctx, enough)
	return err
}

func (r *Reader) download(ctx context.Context, target *url.URL, reaches func(string) bool) (*document, error) {
	client := http.Client{Transport: r.transport, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) > maxRedirects {
			return remote.Fail(remote.NotAccessible, "the page redirects more than %d times", maxRedirects)
		}
		EscapeQuery(next.URL)
		next.Header.Del("Referer") // a URL may hold a token
		return admit(next.URL, reaches)
	}}
	request := &http.Request{URL: target, Header: http.Header{"User-Agent": {userAgent}, "Accept": {accepted}}}
	response, err := client.Do(request.WithContext(ctx))
	if errors.Is(err, ssrf.ErrProhibitedIP) {
		return nil, remote.Fail(remote.NotAllowed, "the page is not on the public internet")
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // nothing was written

	// net/http asks for gzip alone, unpacks it, and then removes the header.
	switch encoding := response.Header.Get("Content-Encoding"); {
	case response.StatusCode == http.StatusTooManyRequests:
		return nil, remote.Fail(remote.TooManyRequests, "the site is limiting requests")
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, remote.Fail(remote.NotAccessible, "the site answered with status %d", response.StatusCode)
	case encoding != "" && encoding != "identity":
		return nil, remote.Fail(remote.Unsupported, "the site used a compression that was not asked for")
	}
	body, err := remote.ReadBody(response, r.limits.MaxDownload)
	return &document{url: response.Request.URL, contentType: response.Header.Get("Content-Type"), body: body}, err
}

// EscapeQuery escapes in u's query what a browser does. net/http sends a query
// as it is written, and a space in it would break the request.
func EscapeQuery(u *url.URL) {
	var query []byte
	for _, c := range []byte(u.RawQuery) {
		if c <= ' ' || c > '~' || c == '"' || c == '<' || c == '>' {
			query = fmt.Appendf(query, "%%%02X", c)
		} else {
			query = append(query, c)
		}
	}
	u.RawQuery = string(query)
}

func admit(hop *url.URL, reaches func(string) bool) error {
	if hop.Scheme != "http" && hop.Scheme != "https" || hop.Hostname() == "" {
		return remote.Fail(remote.NotAllowed, "only http and https pages can be read")
	}
	if !reaches(hop.Hostname()) {
		return remote.Fail(remote.NotAllowed, "the page is on a site that this call may not read")
	}
	return nil
}
