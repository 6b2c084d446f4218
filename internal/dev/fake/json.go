package fake

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// raw is JSON text.
type raw string

// jsonf fills each %s of a template with a value as JSON, so that the code looks like the wire.
func jsonf(template string, values ...any) raw {
	texts := make([]any, len(values))
	for i, value := range values {
		switch v := value.(type) {
		case raw:
			texts[i] = v
		case []raw:
			texts[i] = "[" + join(v) + "]"
		default:
			text, err := json.Marshal(v)
			if err != nil {
				panic(err)
			}
			texts[i] = text
		}
	}
	return raw(fmt.Sprintf(template, texts...))
}

func join(values []raw) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = string(v)
	}
	return strings.Join(texts, ",")
}

// with adds a member to an object.
func (object raw) with(key string, value any) raw {
	open := object[:len(object)-1]
	if open != "{" {
		open += ","
	}
	return open + jsonf(`%s:%s}`, key, value)
}

func (object raw) withIf(wanted bool, key string, value any) raw {
	if !wanted {
		return object
	}
	return object.with(key, value)
}

func orNull(s string) raw {
	if s == "" {
		return "null"
	}
	return jsonf(`%s`, s)
}

// objectOrEmpty returns arguments for a format that carries them parsed.
func objectOrEmpty(arguments string) raw {
	if !gjson.Valid(arguments) {
		return "{}"
	}
	return raw(gjson.Get(arguments, "@ugly").Raw)
}

// event frames data as a server-sent event of the format.
func event(format Format, data raw) string {
	switch format {
	case Anthropic, Responses:
		return "event: " + gjson.Get(string(data), "type").Str + "\ndata: " + string(data) + "\n\n"
	case Gemini:
		return "data: " + string(data) + "\r\n\r\n"
	}
	return "data: " + string(data) + "\n\n"
}

// deltas cuts text into the pieces of a stream.
func deltas(text string) []string {
	var pieces []string
	for piece := range slices.Chunk([]rune(text), 12) {
		pieces = append(pieces, string(piece))
	}
	return pieces
}

func given(v gjson.Result) bool { return v.Type != gjson.Null }

// oneOf reports whether word is in a list separated by spaces.
func oneOf(word, list string) bool {
	for candidate := range strings.FieldsSeq(list) {
		if candidate == word {
			return true
		}
	}
	return false
}

// textOf returns the text of content that is a string or a list of parts.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var text strings.Builder
	for _, part := range content.Array() {
		text.WriteString(part.Get("text").Str)
	}
	return text.String()
}

func stringsOf(list gjson.Result) []string {
	var all []string
	for _, v := range list.Array() {
		all = append(all, v.Str)
	}
	return all
}
