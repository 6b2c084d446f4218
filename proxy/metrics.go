package proxy

func (s *Server) serveMetrics(*exchange) bool { return false }
