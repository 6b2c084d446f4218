package proxy

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"toolgate/translate"
	"toolgate/translate/span"
)

// guard keeps web pages from using a listener that asks for no key. A page can
// reach loopback under a name of its own by DNS rebinding, which shows in Host,
// or by a plain cross-origin request, which shows in Origin.
func (x *exchange) guard(keyed bool) *translate.Error {
	if keyed {
		return nil
	}
	host := span.View(x.Request.Header.Host())
	if !x.live.AuthNone && !isLocal(host) {
		return translate.Errorf(http.StatusForbidden, "host_not_allowed",
			"Without keys, toolgate answers only as localhost. Define keys, or set auth: none on a private network.")
	}
	if origin := x.header(fasthttp.HeaderOrigin); origin != "" && !strings.EqualFold(origin, x.listener.scheme+"://"+host) && !x.listsOrigin(origin) {
		return translate.Errorf(http.StatusForbidden, "origin_not_allowed", "Pages from this origin may not call toolgate. Add it to cors_origins.")
	}
	return nil
}

func isLocal(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return address.IsLoopback()
	}
	return host == "" || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}

func (x *exchange) listsOrigin(origin string) bool {
	return slices.Contains(x.live.CORSOrigins, origin) || slices.Contains(x.live.CORSOrigins, "*")
}

// answerCORS lets a page from a listed origin read the reply, and reports
// whether the request was a preflight, which needs no more.
func (x *exchange) answerCORS() bool {
	origin := x.header(fasthttp.HeaderOrigin)
	if origin == "" || !x.listsOrigin(origin) {
		return false
	}
	h := &x.Response.Header
	h.Set(fasthttp.HeaderAccessControlAllowOrigin, origin)
	h.Set(fasthttp.HeaderVary, fasthttp.HeaderOrigin)
	if !x.IsOptions() {
		h.Set(fasthttp.HeaderAccessControlExposeHeaders, "*")
		return false
	}
	h.Set(fasthttp.HeaderAccessControlAllowMethods, "GET, POST, DELETE")
	h.Set(fasthttp.HeaderAccessControlAllowHeaders, x.header(fasthttp.HeaderAccessControlRequestHeaders))
	h.Set(fasthttp.HeaderAccessControlMaxAge, "600")
	x.SetStatusCode(http.StatusNoContent)
	return true
}

// checkLoop refuses a request that this process sent itself.
func (x *exchange) checkLoop() *translate.Error {
	if !strings.Contains(x.via(), x.server.app.Via) {
		return nil
	}
	err := translate.Errorf(http.StatusLoopDetected, "loop_detected", "The request has already passed through this toolgate. A provider's base_url leads back here.")
	err.Final = true
	return err
}

// via returns the toolgates that the request has passed. Other proxies' names are not for a provider to see.
func (x *exchange) via() string {
	if x.header(fasthttp.HeaderVia) == "" {
		return ""
	}
	var passed []string
	for _, value := range x.Request.Header.PeekAll(fasthttp.HeaderVia) {
		for hop := range strings.SplitSeq(string(value), ",") {
			if strings.Contains(hop, " toolgate-") {
				passed = append(passed, strings.TrimSpace(hop))
			}
		}
	}
	return strings.Join(passed, ", ")
}
