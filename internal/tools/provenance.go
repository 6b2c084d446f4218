package tools

import (
	"crypto/sha256"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"toolgate/internal/tools/page"
	"toolgate/policy"
)

// maxKnownURL bounds the work on one word. Servers refuse longer URLs.
const maxKnownURL = 8192

// knownURLs holds the canonical URLs that the model may read. What is fetched
// is the canonical form too, so the model's spelling of it carries nothing out.
// It keeps digests, which are small and share no memory with the request.
type knownURLs map[[sha256.Size]byte]struct{}

func digest(u *url.URL) [sha256.Size]byte { return sha256.Sum256([]byte(u.String())) }

// canonicalURL parses an http or https URL and evens out how it is spelled.
func canonicalURL(raw string) (*url.URL, bool) {
	if len(raw) > maxKnownURL {
		return nil, false
	}
	u, err := url.Parse(raw)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, false
	}
	port := u.Port()
	u.Host = strings.ToLower(u.Host)
	if site, err := policy.CanonicalSite(u.Hostname()); err == nil {
		u.Host = strings.TrimSuffix(site+":"+port, ":")
	}
	if u.Scheme == "http" && port == "80" || u.Scheme == "https" && port == "443" {
		u.Host = strings.TrimSuffix(u.Host, ":"+port)
	}
	if u.Path == "" {
		u.Path = "/"
	}
	page.EscapeQuery(u)
	return u, true
}

func (k knownURLs) has(u *url.URL) bool {
	_, ok := k[digest(u)]
	return ok
}

func (k knownURLs) add(raw string) {
	if u, ok := canonicalURL(raw); ok {
		k[digest(u)] = struct{}{}
		if u.Fragment != "" {
			u.Fragment = ""
			k[digest(u)] = struct{}{}
		}
	}
}

// addFrom adds the URLs in what a person wrote. Where a URL ends is a guess, so
// each likely end counts: all of them are the person's own text.
func (k knownURLs) addFrom(text string) {
	for field := range strings.FieldsFuncSeq(text, endsURL) {
		for part := range strings.SplitSeq(field, "](") { // a Markdown link
			if len(part) <= maxKnownURL {
				k.addWord(part)
			}
		}
	}
}

func endsURL(c rune) bool {
	if c < utf8.RuneSelf {
		return c <= ' ' || c == '<' || c == '>' || c == '"' || c == '`'
	}
	return unicode.IsSpace(c) || strings.ContainsRune("“”«»（）「」【】，。、；！？", c)
}

func (k knownURLs) addWord(word string) {
	starts := schemeStarts(word)
	if starts == nil {
		if site := strings.TrimLeft(word, "([{'‘*_"); startsWithSite(site) {
			k.addEnds("https://" + site)
			k.addEnds("http://" + site)
		}
	}
	// URLs may be listed without spaces, or one may be inside another.
	if len(starts) > 1 {
		k.addEnds(word[starts[0]:])
	}
	for _, start := range slices.Backward(starts) {
		k.addEnds(word[start:])
		word = word[:start]
	}
}

func schemeStarts(word string) (starts []int) {
	for at := 0; ; at += len("://") {
		next := strings.Index(word[at:], "://")
		if next < 0 {
			return starts
		}
		at += next
		for _, scheme := range []string{"http", "https"} {
			if start := at - len(scheme); start >= 0 && strings.EqualFold(word[start:at], scheme) {
				starts = append(starts, start)
			}
		}
	}
}

// startsWithSite reports whether word starts like example.com, as people write a URL.
func startsWithSite(word string) bool {
	host, _, _ := strings.Cut(word, "/")
	host = strings.TrimRight(host, closers)
	dot := strings.LastIndexByte(host, '.')
	return dot > 0 && len(host)-dot > 2 && !strings.ContainsAny(host, "@(=") &&
		!strings.ContainsFunc(host[dot+1:], func(c rune) bool { return !unicode.IsLetter(c) })
}

// closers may follow a URL in a sentence.
const closers = ".,;:!?)]}'’*_|…"

func (k knownURLs) addEnds(link string) {
	const mostClosers = 6
	// Chinese and Japanese go on without a space, and so does a dash.
	if end := strings.IndexFunc(link, func(c rune) bool { return c >= utf8.RuneSelf }); end > 0 {
		k.add(link[:end])
	}
	for range mostClosers {
		k.add(link)
		last, size := utf8.DecodeLastRuneInString(link)
		if !strings.ContainsRune(closers, last) {
			break
		}
		link = link[:len(link)-size]
	}
}
