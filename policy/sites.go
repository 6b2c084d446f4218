package policy

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"toolgate/translate"
)

const wildcard = "*."

var (
	errNotBareSite = errors.New("must be a bare host name, with no scheme, port or path")
	errNotSite     = errors.New("is not a valid host name")

	// Underscores are not in the standard, but real hosts have them.
	siteNames = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.BidiRule(), idna.VerifyDNSLength(true))
)

// CanonicalSite returns the form of a site that is compared and sent: lower
// case, punycode, no final dot. It keeps a leading "*.".
func CanonicalSite(site string) (string, error) {
	name, isWildcard := strings.CutPrefix(strings.TrimSpace(site), wildcard)
	if strings.ContainsAny(name, "/:@?#") {
		return "", errNotBareSite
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
	if base, isWildcard := strings.CutPrefix(b, wildcard); isWildcard {
		return strings.HasSuffix(a, "."+base)
	}
	return a == b || strings.HasSuffix(a, "."+b)
}

func withinAny(site string, sites []string) bool {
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
	return (len(tool.Allowed) == 0 || withinAny(site, tool.Allowed)) && !withinAny(site, tool.Blocked)
}
