package config

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v4"
)

// A splicer writes a changed tree into the text that it came from, and leaves
// every other byte alone, where an encoder would lay out the whole file anew.
// YAML has layouts that it misjudges, so its result is read back before it is used.
type splicer struct {
	text  string
	lines []int // where each starts
	// asJSON, if set, writes a value for a file that has to remain JSON.
	asJSON func(value *yaml.Node, indent string) string
	edits  []udiff.Edit
}

// An entry is a member of a mapping, or with no key an element of a list, and its extent in the text.
type entry struct {
	key, value *yaml.Node
	start, end int
}

// splice returns text, whose root is old or nil, with the root now.
func (s *splicer) splice(old, now *yaml.Node) (string, error) {
	s.lines = []int{len(s.text) - len(strings.TrimPrefix(s.text, "\uFEFF"))}
	for i := range len(s.text) {
		if s.text[i] == '\n' {
			s.lines = append(s.lines, i+1)
		}
	}
	switch end := len(s.text); {
	case old == nil && s.lines[len(s.lines)-1] < end:
		s.replace(end, end, "\n"+dump(now)+"\n")
	case old == nil:
		s.replace(end, end, dump(now)+"\n")
	case len(old.Content) == 0 && s.asJSON != nil:
		s.replace(s.offset(old), end, s.asJSON(now, "")+"\n")
	case !s.collection(old, now, end):
		s.replace(s.offset(old), end, dump(detached(now))+"\n")
	}
	return udiff.Apply(s.text, s.edits)
}

func (s *splicer) replace(start, end int, text string) {
	if strings.Contains(s.text[:s.lines[min(1, len(s.lines)-1)]], "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	s.edits = append(s.edits, udiff.Edit{Start: start, End: end, New: text})
}

func entriesOf(n *yaml.Node) (entries []entry) {
	for i := 0; i < len(n.Content); i++ {
		var e entry
		if n.Kind == yaml.MappingNode {
			e.key, i = n.Content[i], i+1
		}
		e.value = n.Content[i]
		entries = append(entries, e)
	}
	return entries
}

// position is that of the entry's first node, and zero for a new entry.
func (e entry) position() [2]int {
	if e.key != nil {
		return [2]int{e.key.Line, e.key.Column}
	}
	return [2]int{e.value.Line, e.value.Column}
}

// collection edits old, whose text stops before limit, entry by entry. It
// reports false, having done nothing, if now keeps none of them.
func (s *splicer) collection(old, now *yaml.Node, limit int) bool {
	if old.Kind != now.Kind {
		return false
	}
	flow, was, is := old.Style&yaml.FlowStyle != 0, s.locate(old, limit), entriesOf(now)
	index, kept := map[[2]int]int{}, map[int]bool{}
	for i, e := range was {
		index[e.position()] = i
	}
	first, last := len(was), -1
	for _, e := range is {
		if i, ok := index[e.position()]; ok {
			kept[i], first, last = true, min(first, i), max(last, i)
		}
	}
	if last < 0 {
		return false
	}

	indent := s.indent(was[first].start)
	separator := "\n" + indent
	if flow && s.startsLine(was[first].start) {
		separator = "," + separator
	} else if flow {
		separator = ", "
	}
	var previous *entry
	for _, e := range is {
		switch i, ok := index[e.position()]; {
		case ok:
			if previous = &was[i]; previous.value != e.value && !s.collection(previous.value, e.value, previous.end) {
				s.rewrite(previous, s.render(e, flow, indent), indent)
			}
		case previous == nil:
			s.replace(was[first].start, was[first].start, s.render(e, flow, indent)+separator)
		default:
			s.replace(previous.end, previous.end, separator+s.render(e, flow, indent))
		}
	}
	for i, e := range was {
		switch {
		case kept[i]:
		case !flow && i > last: // with the line break before it, since what follows it may be added at its end
			s.replace(len(strings.TrimSuffix(s.text[:max(s.lineStart(e.start)-1, 0)], "\r")), e.end, "")
		case !flow && s.startsLine(e.start):
			s.replace(s.lineStart(e.start), min(s.lineEnd(e.end)+1, len(s.text)), "")
		case i < last:
			s.replace(e.start, was[i+1].start, "")
		default:
			s.replace(was[i-1].end, e.end, "")
		}
	}
	return true
}

// rewrite replaces an entry's text and keeps the comments in it.
func (s *splicer) rewrite(e *entry, text, indent string) {
	old := s.text[e.start:e.end]
	comments := slices.DeleteFunc(commentsOf(e.key, e.value), func(c string) bool { return c == "" || !strings.Contains(old, c) })
	if len(comments) == 1 && !strings.Contains(old, "\n") {
		head := strings.TrimSuffix(strings.TrimRight(old, " \t"), comments[0])
		trailer := old[len(strings.TrimRight(head, " \t")):]
		end := strings.IndexByte(text+"\n", '\n')
		text = text[:end] + trailer + text[end:]
	} else {
		text = strings.Join(append(comments, text), "\n"+indent)
	}
	s.replace(e.start, e.end, text)
}

func commentsOf(nodes ...*yaml.Node) (lines []string) {
	for _, n := range nodes {
		if n != nil {
			lines = slices.Concat(lines, strings.Split(n.HeadComment+"\n"+n.LineComment, "\n"), commentsOf(n.Content...), strings.Split(n.FootComment, "\n"))
		}
	}
	return lines
}

// render writes an entry, whose lines after the first start with indent.
func (s *splicer) render(e entry, flow bool, indent string) string {
	if s.asJSON != nil && e.key != nil {
		return s.asJSON(e.key, "") + ": " + s.asJSON(e.value, indent)
	} else if s.asJSON != nil {
		return s.asJSON(e.value, indent)
	}
	alone := &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{detached(e.value)}}
	if e.key != nil {
		alone = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{detached(e.key), detached(e.value)}}
	}
	if !flow {
		return strings.ReplaceAll(dump(alone), "\n", "\n"+indent)
	}
	alone.Style = yaml.FlowStyle
	text := dump(alone)
	return text[min(1, len(text)):max(len(text)-1, 0)]
}

// dump returns n as YAML with no final line break, or "" for what YAML cannot hold.
func dump(n *yaml.Node) string {
	text, _ := yaml.Dump(n, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
	return strings.TrimSuffix(string(text), "\n")
}

// locate returns the entries of a collection whose text stops before limit.
func (s *splicer) locate(n *yaml.Node, limit int) []entry {
	entries := entriesOf(n)
	for i := len(entries) - 1; i >= 0; i-- {
		e := &entries[i]
		if e.start = s.offset(e.value); e.key != nil {
			e.start = s.offset(e.key)
		}
		if n.Style&yaml.FlowStyle != 0 {
			e.end = s.flowEnd(e.start)
			continue
		}
		if e.key == nil {
			e.start = max(strings.LastIndexByte(s.text[:e.start], '-'), 0)
		}
		e.end, limit = s.blockEnd(e, max(limit, e.start)), e.start
	}
	return entries
}

// blockEnd returns the end of an entry's last line that is neither blank nor a comment.
func (s *splicer) blockEnd(e *entry, limit int) int {
	leaf := e.value
	for len(leaf.Content) > 0 {
		leaf = leaf.Content[len(leaf.Content)-1]
	}
	prose := len(s.text) // a block scalar's lines are indented so far, and may start with #
	if leaf.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 && leaf.Line < len(s.lines) {
		first := len(s.text) - len(strings.TrimLeft(s.text[s.lines[leaf.Line]:], " \r\n"))
		prose = len(s.indent(first))
	}
	for {
		limit = e.start + len(strings.TrimRight(s.text[e.start:limit], " \t\r\n"))
		start := s.lineStart(limit)
		line := s.text[start:limit]
		content := strings.TrimLeft(line, " \t")
		if start <= e.start || len(line)-len(content) >= prose || content[0] != '#' && line != "..." && line != "---" {
			return len(strings.TrimSuffix(s.text[:s.lineEnd(limit)], "\r"))
		}
		limit = start
	}
}

// flowEnd returns the end of the entry that starts at i within brackets.
func (s *splicer) flowEnd(i int) (end int) {
	text, depth := s.text, 0
	for end = i; i < len(text); i++ {
		switch c := text[i]; {
		case strings.IndexByte(" \t\r\n", c) >= 0:
			continue
		case c == '#' && i > end:
			i = s.lineEnd(i)
			continue
		case c == '[' || c == '{':
			depth++
		case depth == 0 && (c == ',' || c == ']' || c == '}'):
			return end
		case c == ']' || c == '}':
			depth--
		case (c == '"' || c == '\'') && s.opensQuote(i):
			for i++; i < len(text) && text[i] != c; i++ {
				if c == '"' && text[i] == '\\' {
					i++
				}
			}
		}
		end = min(i+1, len(text))
	}
	return end
}

// opensQuote tells a scalar's first quote, or the second of two that stand for one, from the one in it's.
func (s *splicer) opensQuote(i int) bool {
	before := strings.TrimRight(s.text[:i], " \t")
	return before == "" || strings.IndexByte("{[,:'\n", before[len(before)-1]) >= 0
}

// offset finds a node in the text. The parser counts columns in characters.
func (s *splicer) offset(n *yaml.Node) int {
	i := s.lines[min(max(n.Line, 1), len(s.lines))-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(s.text[i:])
		i += size
	}
	return i
}

func (s *splicer) lineStart(i int) int {
	return min(max(strings.LastIndexByte(s.text[:i], '\n')+1, s.lines[0]), i)
}

func (s *splicer) lineEnd(i int) int {
	if n := strings.IndexByte(s.text[i:], '\n'); n >= 0 {
		return i + n
	}
	return len(s.text)
}

func (s *splicer) startsLine(i int) bool { return strings.TrimSpace(s.text[s.lineStart(i):i]) == "" }

// indent returns the spaces that put a line's text in the column of i.
func (s *splicer) indent(i int) string {
	return strings.Repeat(" ", utf8.RuneCountInString(s.text[s.lineStart(i):i]))
}
