package config

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

// JSON may write an emoji as a surrogate pair, such as \ud83d\ude00, which the
// YAML parser refuses. It is shown \0ud83dude00 instead. That is as long, so all
// positions hold, and starts with a NUL just where the pair was an escape.
const highHalf, lowHalf = `(u[dD][89abAB][[:xdigit:]]{2})`, `(u[dD][c-fC-F][[:xdigit:]]{2})`

var (
	surrogatePair = regexp.MustCompile(`\\` + highHalf + `\\` + lowHalf)
	maskedEscape  = regexp.MustCompile(`\x00` + highHalf + lowHalf)
	maskedText    = regexp.MustCompile(`\\0` + highHalf + lowHalf)
)

func maskPairs(data []byte) []byte { return surrogatePair.ReplaceAll(data, []byte(`\0$1$2`)) }

// unmaskPairs turns each pair that was an escape into its character, and the others back into text.
func unmaskPairs(text string) string {
	if !strings.ContainsAny(text, "\x00\\") {
		return text
	}
	return maskedEscape.ReplaceAllStringFunc(maskedText.ReplaceAllString(text, `\$1\$2`), func(pair string) string {
		halves, _ := strconv.ParseUint(strings.ReplaceAll(pair[1:], "u", ""), 16, 32)
		return string(utf16.DecodeRune(rune(halves>>16), rune(halves&0xffff)))
	})
}
