package tools

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"toolgate/translate/span"
)

// prose returns answer with zeros in place of its data and code, where [1, 2] cites nothing.
func prose(answer string, wantsJSON bool) []byte {
	text := []byte(answer)
	switch _, isJSON := span.Parse(answer); {
	case isJSON && (wantsJSON || strings.Contains(answer, `"`)): // unasked, a lone [1] is a mark
		clearOutsideStrings(text)
	case wantsJSON: // in a piece of JSON, there is no telling what is inside a string
		return nil
	}
	for _, at := range delimitedCode().FindAllIndex(text, -1) {
		clear(text[at[0]:at[1]])
	}
	clearIndentedCode(text)
	return text
}

func clearOutsideStrings(json []byte) {
	for i, inside := 0, false; i < len(json); i++ {
		switch {
		case json[i] == '"':
			inside = !inside
		case json[i] == '\\':
			i++
		case !inside:
			json[i] = 0
		}
	}
}

// delimitedCode matches fenced blocks and spans. Markdown parsers take quadratic time on nested lists.
var delimitedCode = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?s:````.*?(?:````|$)|```.*?(?:```|$))|``.*?``|`.*?`|" + `(?ms:^[ \t>]*~~~.*?(?:^[ \t>]*~~~|\z))`)
})

var listItem = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^ *(?:[-*+]|\d+[.)])\s`) })

// clearIndentedCode clears the indented lines that go on with no paragraph and no list.
func clearIndentedCode(text []byte) {
	var inParagraph, inList bool
	for line := range bytes.Lines(text) {
		switch indented := line[0] == '\t' || bytes.HasPrefix(line, []byte("    ")); {
		case len(bytes.TrimSpace(line)) == 0:
			inParagraph = false
		case !indented:
			inList = listItem().Match(line) || inList && (inParagraph || line[0] == ' ')
			inParagraph = true
		case !inParagraph && !inList:
			clear(line)
		}
	}
}
