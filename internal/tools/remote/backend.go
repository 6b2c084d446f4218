package remote

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A Backend is a server that the operator named. It may be on a private
// network, so no address guard applies.
type Backend struct {
	name      string
	base      *url.URL
	maxAnswer int
	client    http.Client
}

// NewBackend returns the server at baseURL, which errors call name. It may
// answer with up to maxAnswer bytes.
func NewBackend(name, baseURL string, maxAnswer int) (*Backend, error) {
	base, err := url.Parse(baseURL)
	if err != nil {
		return nil, Fail(Unavailable, "the address of %s is not a URL", name)
	}
	transport := NewTransport()
	transport.Proxy = http.ProxyFromEnvironment
	transport.DisableKeepAlives, transport.IdleConnTimeout = false, 30*time.Second // which also clears up after a reload
	// A request that times out closes an HTTP/1 connection, but would leave a dead HTTP/2 one in use.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 3 * time.Second, PingTimeout: 3 * time.Second}
	return &Backend{name: name, base: base, maxAnswer: maxAnswer, client: http.Client{
		Transport: transport,
		// A redirect would take the query and the key to another server.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// NewTransport returns a transport that keeps no idle connection.
func NewTransport() *http.Transport {
	return &http.Transport{DisableKeepAlives: true, ForceAttemptHTTP2: true, MaxResponseHeaderBytes: 256 << 10}
}

// A Request is a GET, or a POST if it has a Body.
type Request struct {
	// Path follows the base URL, which may already end in it.
	Path   string
	Query  url.Values
	Header http.Header

	ContentType string
	Body        io.Reader
}

// Do returns the status and the body of b's answer.
func (b *Backend) Do(ctx context.Context, r Request) (status int, body []byte, err error) {
	status, body, err = b.exchange(ctx, r)
	if err != nil {
		return 0, nil, Explain(ctx, err, Unavailable, b.name+" could not be reached")
	}
	return status, body, nil
}

func (b *Backend) exchange(ctx context.Context, r Request) (int, []byte, error) {
	target := *b.base
	target.Path = strings.TrimSuffix(strings.TrimSuffix(target.Path, "/"), strings.TrimSuffix(r.Path, "/")) + r.Path
	target.RawQuery = strings.Trim(target.RawQuery+"&"+r.Query.Encode(), "&")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), r.Body)
	if err != nil {
		return 0, nil, err
	}
	if r.Header != nil {
		request.Header = r.Header
	}
	if r.Body != nil {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", r.ContentType)
	}
	request.Header.Set("User-Agent", "toolgate")
	response, err := b.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close() //nolint:errcheck // nothing was written
	body, err := ReadBody(response, b.maxAnswer)
	return response.StatusCode, body, err
}

// Refusal is the error for a status that has no meaning of its own at b.
func (b *Backend) Refusal(status int) error {
	if status == http.StatusTooManyRequests {
		return Fail(TooManyRequests, "%s is limiting requests", b.name)
	}
	return Fail(Unavailable, "%s answered with status %d", b.name, status)
}

// Garbled is the error for an answer that is not in b's format.
func (b *Backend) Garbled() error {
	return Fail(Unavailable, "%s gave an answer of an unknown form", b.name)
}

// ReadBody reads a body of up to limit bytes, counted after decompression.
func ReadBody(response *http.Response, limit int) ([]byte, error) {
	if response.ContentLength <= int64(limit) {
		body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
		if len(body) <= limit {
			return body, err
		}
	}
	return nil, Fail(TooLarge, "the content is larger than the limit of %d bytes", limit)
}
