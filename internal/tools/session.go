package tools

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"toolgate/internal/tools/remote"
	"toolgate/translate"
	"toolgate/translate/span"
)

// A Session is the tools' side of one turn. Its methods may be called in parallel.
type Session struct {
	box      *Box
	messages []translate.Message

	mu         sync.Mutex
	earlier    func() []Reference // nil once it has been asked
	found      knownURLs          // by searches
	given      knownURLs          // in messages; nil until they are scanned
	references []Reference        // by rising number
	images     []span.Text        // in base64; "" for one that the user gave by URL or id
}

// NewSession starts a turn of the conversation in messages, which must include
// the operation's instructions and stay valid while tools are run. earlier, if
// set, finds what [Session.References] returned for the turn before. A turn that
// needs no numbered result never calls it.
func (b *Box) NewSession(messages []translate.Message, earlier func() []Reference) *Session {
	s := &Session{box: b, messages: messages, earlier: earlier, found: knownURLs{}}
	for item := range s.supplied {
		if item.Kind == translate.Image && item.Media != nil {
			s.images = append(s.images, item.Media.Data)
		}
	}
	return s
}

// lockReferences locks s for work on its numbered results.
func (s *Session) lockReferences() {
	s.mu.Lock()
	if s.earlier != nil {
		s.references = slices.DeleteFunc(slices.Clone(s.earlier()), func(r Reference) bool {
			if !r.Given {
				return false
			}
			address, ok := canonicalURL(r.URL)
			return !ok || !s.givenLocked(address)
		})
		s.earlier = nil
	}
}

// supplied yields what the user and the operation put in the conversation.
func (s *Session) supplied(yield func(*translate.Item) bool) {
	for i := range s.messages {
		if m := &s.messages[i]; m.Role.Instructs() || m.Role == translate.User {
			for j := range m.Items {
				if !yield(&m.Items[j]) {
					return
				}
			}
		}
	}
}

// mayReadLocked applies the provenance rule. The conversation is scanned only
// for a URL that no search returned, since a long one takes milliseconds.
func (s *Session) mayReadLocked(address *url.URL) bool {
	for _, reference := range s.references {
		s.found.add(reference.URL)
	}
	return s.found.has(address) || s.givenLocked(address)
}

func (s *Session) givenLocked(address *url.URL) bool {
	if s.given == nil {
		s.given = knownURLs{}
		for item := range s.supplied {
			if item.Kind == translate.Text {
				s.given.addFrom(item.Text.Unquote())
			} else if item.Media != nil {
				s.given.add(item.Media.URL.Unquote())
			}
		}
	}
	return s.given.has(address)
}

// Found makes readable what a provider's own search returned.
func (s *Session) Found(sources []translate.Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, source := range sources {
		s.found.add(source.URL)
	}
}

// A Result is the outcome of one use of a tool. It owns its memory.
type Result struct {
	// Text is for the model, also when the tool failed.
	Text string
	// Use is for the caller. It has no ID, and its Error is set when the tool failed.
	Use       translate.ToolUse
	Truncated bool
	// Billable is set when the tool did its work, so that its fee is due.
	Billable bool
	// Inline is Markdown for the reply that shows an image. It is never for the model.
	Inline string
}

// arguments are those of all the tools.
type arguments struct {
	Query    string   `json:"query"`
	URL      span.Raw `json:"url"` // a string, or a result's number
	Timezone string   `json:"timezone"`
	Prompt   string   `json:"prompt"`
	Size     string   `json:"size"`
	Image    span.Raw `json:"image"`
}

// Run uses a tool with the arguments that the model wrote. The result's Text
// has at most room bytes, and at most [Settings.MostTokens].
func (s *Session) Run(ctx context.Context, tool *translate.Builtin, argumentsJSON string, room int) Result {
	result := Result{Use: translate.ToolUse{Kind: tool.Kind}}
	if err := s.run(ctx, tool, argumentsJSON, &result); err != nil {
		failure := remote.Explain(ctx, err, remote.Unavailable, "the tool failed")
		result.Use.Error = string(failure.Code)
		result.Text = "Error (" + result.Use.Error + "): " + failure.Message + "."
	} else {
		result.Billable = true
	}
	result.Fit(min(room, s.box.MostTokens(tool)))
	return result
}

func (s *Session) run(ctx context.Context, tool *translate.Builtin, argumentsJSON string, result *Result) error {
	var args arguments
	raw, ok := span.Parse(cmp.Or(strings.TrimSpace(argumentsJSON), "{}"))
	if !ok || raw.Clone().Decode(&args) != nil {
		return remote.Fail(remote.InvalidInput, "the arguments are not a JSON object that fits the tool's schema")
	}
	if !s.box.Offers(tool.Kind) {
		return errTurnedOff
	}
	switch tool.Kind {
	case translate.WebSearch:
		return s.search(ctx, tool, args.Query, result)
	case translate.WebFetch:
		return s.fetch(ctx, tool, word(args.URL), result)
	case translate.ImageGeneration:
		return s.paint(ctx, ImageRequest{Prompt: args.Prompt, Size: args.Size}, result)
	case translate.ImageEdit:
		return s.repaint(ctx, args.Prompt, word(args.Image), result)
	default:
		return tellTime(time.Now(), args.Timezone, result)
	}
}

var errTurnedOff = remote.Fail(remote.Unavailable, "this tool is turned off")

// word returns a string or a number as text. Models mix the two up.
func word(value span.Raw) string {
	if value.Kind() == span.String {
		return strings.TrimSpace(value.Text().Unquote())
	}
	return string(value)
}

const cutNotice = "\n\n[The rest is cut off.]"

// Fit cuts r's text to limit bytes, and tells the model of any cut if there is room to.
func (r *Result) Fit(limit int) {
	r.Truncated = r.Truncated || len(r.Text) > limit
	switch {
	case r.Truncated && limit >= 2*len(cutNotice):
		r.Text = clip(r.Text, limit-len(cutNotice)) + cutNotice
	case r.Truncated:
		r.Text = strings.Clone(clip(r.Text, limit))
	}
}

// clip returns at most limit bytes of s, and no part of a character.
func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:max(limit, 0)]
}
