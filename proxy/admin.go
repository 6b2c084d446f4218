package proxy

import "toolgate/translate/span"

func (s *Server) serveAdmin(x *exchange) {
	if s.serveHealth(x, span.View(x.Path())) || s.serveMetrics(x) {
		return
	}
	if err := x.serveConsole(); err != nil {
		x.fail(err)
	}
}
