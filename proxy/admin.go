package proxy

import (
	"net/http"

	"toolgate/translate"
	"toolgate/translate/span"
)

func (s *Server) serveAdmin(x *exchange) {
	if s.serveHealth(x, span.View(x.Path())) {
		return
	}
	if s.serveMetrics(x) {
		return
	}
	if err := x.guard(!x.listener.loopback); err != nil {
		x.fail(err)
		return
	}
	x.fail(translate.Errorf(http.StatusNotFound, "unknown_url", "The admin listener does not serve %.200s.", x.Path()))
}
