package proxy

import (
	"net/http"

	"toolgate/translate"
	"toolgate/translate/span"
)

// POST /panic/WHERE is the chat endpoint with a bug at that point.
func init() {
	const bug = "the caller's secret"
	for where, spoil := range map[string]func(*endpoint){
		"route":     func(e *endpoint) { e.route = func(*call, *exchange) *translate.Error { panic(bug) } },
		"succeeded": func(e *endpoint) { e.succeeded = func(*call) { panic(bug) } },
		"answer":    func(e *endpoint) { e.answer = func(*call, *translate.Error) bool { panic(bug) } },
		"stream":    func(e *endpoint) { e.stream = func(*call) translate.StreamEncoder { panic(bug) } },
		"event": func(e *endpoint) {
			e.stream = func(c *call) translate.StreamEncoder { return panicky{chatEndpoint.stream(c), bug} }
		},
	} {
		e := *chatEndpoint
		spoil(&e)
		routes = append(routes, route{http.MethodPost, "/panic/" + where, e.serve})
	}
}

type panicky struct {
	translate.StreamEncoder
	cause string
}

func (p panicky) Event(*span.Writer, *translate.Event, *translate.Part) { panic(p.cause) }
