package config

import (
	"regexp"
	"strings"
)

// separators are plain characters in JSON and YAML 1.2, but the parser ends a line
// at them, as YAML 1.1 did, and folds the text around. It is shown one noncharacter
// for each instead, which Unicode keeps for such private work, so all positions hold.
const separators = "\u0085\u2028\u2029"

var (
	maskSeparators   = strings.NewReplacer("\u0085", "\U000BFFFE", "\u2028", "\U000CFFFE", "\u2029", "\U000DFFFE")
	unmaskSeparators = strings.NewReplacer("\U000BFFFE", "\u0085", "\U000CFFFE", "\u2028", "\U000DFFFE", "\u2029")

	// hiddenSetting finds what some editors show as part of a comment, and others as a setting on its own line.
	hiddenSetting = regexp.MustCompile(`(?:^|\s)(#).*[` + separators + `] *(?:- |[\w-]+:)`)
)

const (
	separatorCause = "the line has a Unicode line separator (U+0085, U+2028 or U+2029)"
	separatorMend  = "Type a plain line break or a space in its place."
)
