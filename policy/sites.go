package policy

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"toolgate/translate"
)

const wildcard = "*."

// longestSite is above any spelling of a name of 253 bytes. Punycode takes quadratic time.
const longestSite = 1024

var (
	errNotBareSite = errors.New("must be a bare host name, with no scheme, port or path")
	errNotSite     = errors.New("is not a valid host name")

	// Underscores and hyphens such as those of r3---sn.example are not in the standard, but real hosts have them.
	siteNames = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false), idna.BidiRule(), idna.VerifyDNSLength(true))
)

// CanonicalSite returns the form of a site that is compared and sent: lower
// case, punycode, no final dot. It keeps a leading "*.".
func CanonicalSite(site string) (string, error) {
	name, isWildcard := strings.CutPrefix(strings.TrimSpace(site), wildcard)
	if strings.ContainsAny(name, "/:@?#") {
		return "", errNotBareSite
	}
	if len(name) > longestSite || !utf8.ValidString(name) {
		return "", errNotSite
	}
	name, err := siteNames.ToASCII(strings.TrimSuffix(name, "."))
	if err != nil || strings.HasSuffix(name, ".") || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return "", errNotSite
	}
	if isWildcard {
		return wildcard + name, nil
	}
	return name, nil
}

// within reports whether every host that the canonical site a covers, b covers too.
func within(a, b string) bool {
	labels, ends := strings.CutSuffix(a, strings.TrimPrefix(b, wildcard))
	return a == b || ends && strings.HasSuffix(labels, ".")
}

// Overlap reports whether some host is covered by both sites.
func Overlap(a, b string) bool { return within(a, b) || within(b, a) }

// WithinAny reports whether site is within one of sites.
func WithinAny(site string, sites []string) bool {
	return slices.ContainsFunc(sites, func(other string) bool { return within(site, other) })
}

// Reaches reports whether tool, whose sites are canonical, may touch host.
func Reaches(tool *translate.Builtin, host string) bool {
	if len(tool.Allowed) == 0 && len(tool.Blocked) == 0 {
		return true
	}
	site, err := CanonicalSite(host)
	if err != nil || strings.HasPrefix(site, wildcard) {
		return false
	}
	return (len(tool.Allowed) == 0 || WithinAny(site, tool.Allowed)) && !WithinAny(site, tool.Blocked)
}
