package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A node is a value of the file, with aliases, merges and variables resolved. Null is a nil node.
type node struct {
	kind yaml.Kind
	// text is a scalar's value, and tag its type as YAML sees it.
	text, tag string
	// written is the text with its variables still in it.
	written string
	// unset names the variables in a scalar that have no value.
	unset []string
	// foreign is set if a scalar has a variable in a form that only a shell or another program expands.
	foreign bool
	// children are the elements of a list or the members of a mapping, in order.
	children []child
	index    map[string]int
	// size measures the value with its aliases written out.
	size int
}

type child struct {
	name string
	line int
	node *node
}

// nodeSize is what a value counts for beside its text, so that a file has about a million at most.
const nodeSize = 16

// parse returns the one document in data, or nil if there is none or it is not YAML.
func (l *loader) parse(data []byte) *node {
	builder := treeBuilder{loader: l}
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what is not UTF-16
	typed := data
	data = []byte(maskSeparators.Replace(string(data)))
	shown := maskPairs(data)
	masked, inComments := !bytes.Equal(shown, typed), countMasked(string(data))
	var root *node
	for decoder := yaml.NewDecoder(bytes.NewReader(shown)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			if inComments > 0 {
				l.refuseHiddenSetting(typed)
			}
			return root
		} else if err != nil {
			l.failSyntax(data, err)
			return nil
		}
		if masked {
			inComments -= maskedInValues(&document)
			unmask(&document)
		}
		for _, content := range document.Content {
			switch n := builder.build(content); {
			case n == nil:
			case n.kind != yaml.MappingNode:
				l.fail(place{line: content.Line}, syntaxError, "The file must be a mapping of keys such as providers and operations. Write each as key: value.")
				return nil
			case n.size > maxFileSize:
				l.fail(place{line: content.Line}, syntaxError, "The file is too large once its aliases are written out. Use fewer.")
				return nil
			case root != nil:
				l.fail(place{line: content.Line}, syntaxError, "A second YAML document starts here. Remove the --- before it, and merge the two.")
				return root
			default:
				root, l.source = n, content
			}
		}
	}
}

// unmask restores what the parser was not shown of the text at and below n.
func unmask(n *yaml.Node) {
	for _, text := range []*string{&n.Value, &n.HeadComment, &n.LineComment, &n.FootComment} {
		*text = unmaskPairs(unmaskSeparators.Replace(*text))
	}
	for _, child := range n.Content {
		unmask(child)
	}
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

var slashComment = regexp.MustCompile(`(^|\s)//`)

// failSyntax reports a parser's error without the text at fault, which may be a secret.
func (l *loader) failSyntax(data []byte, err error) {
	cause, at := "it cannot be parsed", place{}
	mend := "Check the indentation, brackets and quotes on this line and the one before."
	if fault, ok := errors.AsType[*yaml.LoadError](err); ok {
		cause, at.line = fault.Message, fault.Mark.Line
		if strings.Contains(cause, "end of stream") {
			at.line = fault.ContextMark.Line
		}
		if fault.Stage == yaml.ReaderStage {
			at.line = lineAt(data, min(fault.Mark.Index, len(data)))
			mend = "Save it as UTF-8 text, without control characters."
		}
	}
	var text, withPrevious string // a parser often notices a fault one line late
	if lines := strings.Split(string(data), "\n"); at.line >= 1 && at.line <= len(lines) {
		text, withPrevious = lines[at.line-1], strings.Join(lines[max(at.line-2, 0):at.line], "\n")
	}
	switch {
	case bytes.HasPrefix(data, []byte("/")): // the parser reads on into the lines below
		at.line, cause, mend = 1, "neither // nor /* starts a comment", "Use #."
	case strings.Contains(cause, "anchor"), strings.Contains(cause, "alphabetic"):
		cause, mend = "a value starts with * or &, and is not a known alias or an anchor", "Put the value in quotes, or define the anchor above."
	case strings.Contains(cause, "escape"):
		mend = "Write the character itself, or use single quotes, in which \\ is plain."
	case strings.HasPrefix(strings.TrimLeft(text, " "), "\t"):
		cause, mend = "the line is indented with a tab", "Indent with spaces."
	case strings.HasPrefix(text, "```"):
		cause, mend = "it has a Markdown fence", "Remove the lines that start with ```."
	case strings.Contains(withPrevious, "\u00a0"):
		cause, mend = "this line or the one before has a no-break space", "Type a plain space in its place."
	case unmaskSeparators.Replace(text) != text:
		cause, mend = separatorCause, separatorMend
	case slashComment.MatchString(withPrevious):
		cause, mend = "// does not start a comment", "Use #."
	case strings.Contains(cause, "expected ','") && strings.Contains(text, "${"):
		mend = `Inside { } and [ ], put a variable in quotes: "${NAME}".`
	}
	l.fail(at, syntaxError, "The file is not valid YAML: %s. %s", cause, mend)
}

type treeBuilder struct {
	*loader
	// merged measures the work of all merges, which copy where aliases share.
	merged int
}

func (b *treeBuilder) build(source *yaml.Node) *node {
	n := &node{kind: source.Kind, tag: source.ShortTag(), size: nodeSize}
	switch source.Kind {
	case yaml.AliasNode:
		target, finished := b.anchored[source.Alias]
		if !finished {
			b.fail(place{line: source.Line}, syntaxError, "An alias lies inside the value that it names, or names a key. Write the value out.")
		}
		return target
	case yaml.SequenceNode:
		for _, element := range source.Content {
			n.add(child{line: element.Line, node: b.build(element)})
		}
	case yaml.MappingNode:
		b.buildMapping(n, source)
	default:
		n.written = source.Value
		n.text = b.expand(n)
		n.size += len(n.text)
	}
	if !strings.HasPrefix(n.tag, "!!") && n.tag != "!" {
		b.fail(place{line: source.Line}, syntaxError, "A value starts with !, which YAML reads as a tag. Put it in quotes; a variable is written ${NAME}.")
	}
	if n.tag == "!!null" {
		n = nil
	}
	if source.Anchor != "" {
		b.anchored[source] = n
	}
	return n
}

func (n *node) add(c child) {
	if n.kind == yaml.MappingNode {
		n.index[c.name] = len(n.children)
	}
	n.children = append(n.children, c)
	if n.size += len(c.name); c.node != nil {
		n.size = min(n.size+c.node.size, maxFileSize+1)
	}
}

func (b *treeBuilder) buildMapping(n *node, source *yaml.Node) {
	n.index = make(map[string]int, len(source.Content)/2)
	var merged []child
	for i := 0; i+1 < len(source.Content); i += 2 {
		key, value := source.Content[i], b.build(source.Content[i+1])
		first, repeated := n.index[key.Value]
		switch at := (place{line: key.Line}); {
		case key.Kind != yaml.ScalarNode:
			b.fail(at, syntaxError, "A key must be a plain name. Put the text in quotes.")
		case key.ShortTag() == "!!merge" && value != nil && value.kind == yaml.SequenceNode:
			merged = append(merged, value.children...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, child{node: value, line: key.Line})
		case repeated:
			b.fail(at, "duplicate_key", "The key %s is given twice, first on line %d. Keep one.", shown(key.Value), n.children[first].line)
		default:
			n.add(child{name: key.Value, line: key.Line, node: value})
		}
	}
	for _, other := range merged {
		b.merge(n, other)
	}
}

// merge gives n the members of other that it lacks.
func (b *treeBuilder) merge(n *node, other child) {
	if other.node == nil || other.node.kind != yaml.MappingNode {
		b.fail(place{line: other.line}, syntaxError, "<< merges only mappings. Give it the alias of one.")
		return
	}
	if b.merged += nodeSize * len(other.node.children); b.merged > maxFileSize {
		n.size = b.merged
		return
	}
	for _, member := range other.node.children {
		if _, has := n.index[member.name]; !has {
			n.add(member)
		}
	}
}

var variable = regexp.MustCompile(`\$?\$\{([A-Za-z_]\w*)([-:?=+][^}]*)?\}`)

// expand replaces ${NAME} and ${NAME:-default} in a scalar, and reads $${NAME} as ${NAME}.
// An empty variable counts as unset: that is how Compose and CI pass on a missing one.
func (l *loader) expand(n *node) string {
	if !strings.Contains(n.written, "${") {
		return n.written
	}
	return variable.ReplaceAllStringFunc(n.written, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		name, fallback, hasFallback := strings.Cut(match[2:len(match)-1], ":-")
		if strings.ContainsAny(name, "-:?=+") || strings.Contains(fallback, "${") {
			n.foreign = true
			return match
		}
		if value := l.env(name); value != "" {
			return value
		}
		if !hasFallback {
			n.unset = append(n.unset, name)
		}
		return fallback
	})
}
