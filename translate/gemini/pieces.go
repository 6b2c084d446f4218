package gemini

import (
	"cmp"
	"strings"

	"toolgate/translate/span"
)

// A partialArg is one scalar of a call's arguments, or more of a string.
type partialArg struct {
	Path   string   `json:"jsonPath"`
	String span.Raw `json:"stringValue"`
	Number span.Raw `json:"numberValue"`
	Bool   span.Raw `json:"boolValue"`
}

// piecewiseArgs spells out as JSON the scalars of a call, which come in the order of its text.
type piecewiseArgs struct {
	path     []step // of the last scalar
	inString bool
}

// A step leads into an object by a key, or into a list by a position.
type step struct {
	name string
	list bool
}

// morePieces passes on more of the open call, and reports whether it made sense.
func (c *choice) morePieces(call *functionCall) bool {
	var text strings.Builder
	for _, arg := range call.PartialArgs {
		path := parsePath(strings.Clone(arg.Path))
		if len(path) == 0 || !c.pieces.add(&text, path, arg) {
			return false
		}
	}
	if !call.WillContinue {
		c.pieces.leave(&text, 0)
	}
	if text.Len() > 0 {
		c.delta(span.Quote(text.String()), "")
	}
	if !call.WillContinue {
		c.pieces = nil
		c.endItem()
	}
	return true
}

func (p *piecewiseArgs) add(text *strings.Builder, path []step, arg partialArg) bool {
	shared := 0
	for shared < min(len(path), len(p.path)) && path[shared] == p.path[shared] {
		shared++
	}
	switch same := shared == len(path) && shared == len(p.path); {
	case same && p.inString:
	case p.path != nil && (shared == min(len(path), len(p.path)) || path[shared].list != p.path[shared].list):
		return false // a second value for one place
	default:
		p.enter(text, path, shared)
		if p.inString = arg.String != ""; !p.inString {
			text.WriteString(string(cmp.Or(arg.Number, arg.Bool, "null")))
			return true
		}
		text.WriteByte('"')
	}
	text.WriteString(string(arg.String.Text()))
	return true
}

// enter writes what stands between the last scalar and the one at path, which have some steps in common.
func (p *piecewiseArgs) enter(text *strings.Builder, path []step, shared int) {
	p.leave(text, shared+1)
	for i := shared; i < len(path); i++ {
		switch {
		case i == shared && p.path != nil:
			text.WriteByte(',')
		case path[i].list:
			text.WriteByte('[')
		default:
			text.WriteByte('{')
		}
		if !path[i].list {
			text.WriteString(string(span.Quote(path[i].name).Raw()) + ":")
		}
	}
	p.path = path
}

// leave closes all but the outermost depth of the objects and lists.
func (p *piecewiseArgs) leave(text *strings.Builder, depth int) {
	if p.inString {
		text.WriteByte('"')
	}
	for i := len(p.path) - 1; i >= depth; i-- {
		if p.path[i].list {
			text.WriteByte(']')
		} else {
			text.WriteByte('}')
		}
	}
}

// parsePath reads a path such as $.a[0]['b c'], and returns nil for anything else.
func parsePath(path string) (steps []step) {
	rest, ok := strings.CutPrefix(path, "$")
	for ok && rest != "" {
		var s step
		switch {
		case rest[0] == '.':
			end := 1 + strings.IndexAny(rest[1:]+".", ".[")
			s.name, rest = rest[1:end], rest[end:]
		case strings.HasPrefix(rest, "['"), strings.HasPrefix(rest, `["`):
			s.name, rest, ok = strings.Cut(rest[2:], rest[1:2]+"]")
		default:
			s.list = true
			s.name, rest, ok = strings.Cut(rest, "]")
			ok = ok && strings.HasPrefix(s.name, "[") && steps != nil
		}
		ok, steps = ok && len(steps) < span.DefaultDepth, append(steps, s)
	}
	if !ok {
		return nil
	}
	return steps
}
