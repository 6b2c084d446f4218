package page

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/internal/tools/remote"
)

const enough = 64 << 10

func testLimits() Limits {
	return Limits{MaxDownload: 4 << 20, MaxConcurrent: 4, Timeout: 2 * time.Minute, AllowPrivate: true}
}

func anySite(string) bool { return true }

func mustParse(t testing.TB, address string) *url.URL {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func read(t testing.TB, r *Reader, address string) (Page, error) {
	return r.Read(t.Context(), mustParse(t, address), anySite, enough)
}

func serve(t testing.TB, site http.HandlerFunc) string {
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	return server.URL
}

func serving(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	}
}

func gzipped(body string) http.HandlerFunc {
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = io.WriteString(packer, body)
	_ = packer.Close()
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		serving("text/plain", packed.String())(w, r)
	}
}

func wantCode(t *testing.T, err error, code remote.Code) {
	t.Helper()
	failure, ok := errors.AsType[*remote.Error](err)
	if !ok || failure.Code != code || strings.Contains(failure.Message, "127.0") {
		t.Errorf("got %#v, want %s with no address", err, code)
	}
}

func TestContentBecomesText(t *testing.T) {
	lateAccent := strings.Repeat("a", 2000) + "é"
	for name, c := range map[string]struct {
		site http.HandlerFunc
		want string
	}{
		"plain text":             {serving("text/plain", "a *b* <c>"), "a *b* <c>"},
		"JSON":                   {serving("application/problem+json", `{"a":"`+lateAccent+`"}`), `{"a":"` + lateAccent + `"}`},
		"undeclared UTF-8":       {serving("text/html", "<p>"+lateAccent), lateAccent},
		"undeclared legacy text": {serving("text/csv", "caf\xe9"), "café"},
		"undeclared text":        {serving("text/markdown", lateAccent), lateAccent},
		"undeclared legacy":      {serving("text/html", "<p>caf\xe9"), "café"},
		"charset in header":      {serving("text/html; charset=windows-1251", "<p>\xca\xe8\xbf\xe2"), "Київ"},
		"charset in meta":        {serving("text/html", "<meta charset=shift_jis><p>\x82\xa0\x82\xa2"), "あい"},
		"ISO-2022-JP in meta":    {serving("text/html", "<meta charset=iso-2022-jp><p>\x1b$B$\"$$\x1b(B"), "あい"},
		"ISO-2022-JP in header":  {serving("text/plain; charset=ISO-2022-JP", "\x1b$B$\"$$\x1b(B"), "あい"},
		"meta in plain text":     {serving("text/plain", "<meta charset=koi8-r>é"), "<meta charset=koi8-r>é"},
		"UTF-16 with a mark":     {serving("text/plain", "\xff\xfeh\x00i\x00"), "hi"},
		"UTF-8 with a mark":      {serving("text/plain", "\xef\xbb\xbfhi"), "hi"},
		"no type":                {serving("", "<html><b>hi</b>"), "**hi**"},
		"gzip":                   {gzipped("packed"), "packed"},
		"exactly the ceiling":    {gzipped(strings.Repeat("a", 4<<20)), strings.Repeat("a", 4<<20)},
		"user agent":             {func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.UserAgent()) }, "toolgate/web_read"},
	} {
		t.Run(name, func(t *testing.T) {
			if page, err := read(t, NewReader(testLimits()), serve(t, c.site)); err != nil || page.Text != c.want {
				t.Errorf("got %.80q, %v; want %.80q", page.Text, err, c.want)
			}
		})
	}
}

func TestBadSitesEndInErrors(t *testing.T) {
	for name, c := range map[string]struct {
		site http.HandlerFunc
		want remote.Code
	}{
		"endless body": {func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 64<<10))
			}
		}, remote.TooLarge},
		"compression bomb": {gzipped(strings.Repeat("a", 8<<20)), remote.TooLarge},
		"declared too big": {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "999999999") }, remote.TooLarge},
		"cut short":        {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }, remote.NotAccessible},
		"deep nesting":     {serving("text/html", strings.Repeat("<div>", 10_000)+"text"), remote.Unreadable},
		"no text":          {serving("text/html", "<script>draw()</script>"), remote.Unreadable},
		"an image":         {serving("image/png", "\x89PNG"), remote.Unsupported},
		"brotli":           {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Encoding", "br") }, remote.Unsupported},
		"not found":        {http.NotFound, remote.NotAccessible},
		"redirect loop":    {http.RedirectHandler("/", http.StatusFound).ServeHTTP, remote.NotAccessible},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(t, NewReader(testLimits()), serve(t, c.site))
			wantCode(t, err, c.want)
		})
	}
}

func TestSlowDripTimesOutAndFreesItsSlot(t *testing.T) {
	limits := testLimits()
	limits.Timeout, limits.MaxConcurrent = 50*time.Millisecond, 1
	reader := NewReader(limits)
	_, err := read(t, reader, serve(t, func(w http.ResponseWriter, r *http.Request) {
		for drip := time.Tick(time.Millisecond); r.Context().Err() == nil; <-drip {
			_, _ = io.WriteString(w, "a")
			_ = http.NewResponseController(w).Flush()
		}
	}))
	wantCode(t, err, remote.Timeout)
	reader.slots <- struct{}{}
}

func TestReadsQueue(t *testing.T) {
	arrived, release := make(chan struct{}, 5), make(chan struct{})
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		arrived <- struct{}{}
		<-release
		_, _ = io.WriteString(w, "text")
	})
	reader := NewReader(testLimits())
	var reads sync.WaitGroup
	for range 5 {
		reads.Go(func() {
			if _, err := read(t, reader, address); err != nil {
				t.Error(err)
			}
		})
	}
	for range 4 {
		<-arrived
	}
	impatient, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := reader.Read(impatient, mustParse(t, address), anySite, enough)
	wantCode(t, err, remote.TooManyRequests)
	if len(arrived) != 0 {
		t.Error("a fifth read started while four were open")
	}
	close(release)
	reads.Wait()
}
