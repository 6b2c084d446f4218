package config

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// separators are plain characters in JSON and YAML 1.2, but the parser ends a line
// at them, as YAML 1.1 did, and folds the text around. It is shown one noncharacter
// for each instead, which Unicode keeps for such private work, so all positions hold.
const separators = "\u0085\u2028\u2029"

var (
	maskSeparators   = strings.NewReplacer("\u0085", "\U000BFFFE", "\u2028", "\U000CFFFE", "\u2029", "\U000DFFFE")
	unmaskSeparators = strings.NewReplacer("\U000BFFFE", "\u0085", "\U000CFFFE", "\u2028", "\U000DFFFE", "\u2029")
)

const (
	separatorCause = "the line has a Unicode line separator (U+0085, U+2028 or U+2029)"
	separatorMend  = "Type a plain line break or a space in its place."
)

// countMasked returns how many separators are masked in text.
func countMasked(text string) int {
	return strings.Count(text, "\U000BFFFE") + strings.Count(text, "\U000CFFFE") + strings.Count(text, "\U000DFFFE")
}

// maskedInValues counts them in the keys and values at and below n. Any others are in comments.
func maskedInValues(n *yaml.Node) int {
	count := countMasked(n.Value)
	for _, child := range n.Content {
		count += maskedInValues(child)
	}
	return count
}

// refuseHiddenSetting reports what some editors show as part of a comment, and others as a setting on its own line.
func (l *loader) refuseHiddenSetting(typed []byte) {
	hiddenSetting := regexp.MustCompile(`(?:^|\s)(#).*[` + separators + `] *(?:- |[\w-]+:)`)
	if at := hiddenSetting.FindSubmatchIndex(typed); at != nil {
		l.fail(place{line: lineAt(typed, at[2])}, syntaxError, "A comment may hide a setting: %s. %s", separatorCause, separatorMend)
	}
}
