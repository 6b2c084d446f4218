package policy_test

import (
	"regexp"
	"strings"
	"testing"

	"toolgate/policy"
	"toolgate/translate"
)

// canonicalSites maps a site to its canonical form, or to "" if it is malformed.
var canonicalSites = map[string]string{
	"example.com": "example.com", " Example.COM. ": "example.com", "*.Example.com": "*.example.com", "ｅxample。com": "example.com",
	"bücher.de": "xn--bcher-kva.de", "straße.de": "xn--strae-oqa.de", "a_b.example": "a_b.example", "r3---sn.example": "r3---sn.example",
	"": "", ".": "", "*": "", "*.": "", "a.*.com": "", "*a.com": "", "*.*.com": "", ".a.com": "", "a..com": "", "a.com..": "",
	"a b.com": "", "a,b.com": "", "a.com／x": "", "user@a.com": "", "https://a.com": "", "a.com:80": "", "a.com/": "", "a%2ecom": "",
	strings.Repeat("a", 64) + ".com": "", "0\x8f": "",
}

func TestCanonicalSite(t *testing.T) {
	for site, want := range canonicalSites {
		if got, err := policy.CanonicalSite(site); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", site, got, err, want)
		}
	}
}

func TestReachesReadsAHostInAnySpelling(t *testing.T) {
	tool := &translate.Builtin{Blocked: []string{"b.example"}}
	for host, want := range map[string]bool{"ab.example": true, "B.Example.": false, "x.ｂ.example": false, "b.example..": false, "*.example": false} {
		if policy.Reaches(tool, host) != want {
			t.Errorf("%q: want %v", host, want)
		}
	}
}

func FuzzSites(f *testing.F) {
	for site := range canonicalSites {
		f.Add(site, "docs.example.com")
	}
	canonical := regexp.MustCompile(`^(\*\.)?[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)
	f.Fuzz(func(t *testing.T, rawSite, rawHost string) {
		site, err := policy.CanonicalSite(rawSite)
		if err != nil {
			return
		}
		if again, _ := policy.CanonicalSite(site); again != site || !canonical.MatchString(site) {
			t.Fatalf("%q became %q, and then %q", rawSite, site, again)
		}
		for _, rawHost := range []string{rawHost, rawHost + site, rawHost + "." + site} {
			host, err := policy.CanonicalSite(rawHost)
			valid := err == nil && host[0] != '*'
			for _, tool := range []*translate.Builtin{{Allowed: []string{site}}, {Blocked: []string{site}}} {
				if want := valid && reaches(tool, host); policy.Reaches(tool, rawHost) != want {
					t.Fatalf("%+v reaches %q: want %v", tool, rawHost, want)
				}
			}
		}
	})
}
