package fake

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/tidwall/gjson"
)

// A grammar gives the fields of each named object as "name:type", with "!" after a required name. A type is one of
//
//	str int num bool obj any   a JSON kind
//	=a,b                       one of these strings
//	[T]  {T}                   a list, or an object of any keys, of T
//	T|U                        the one whose JSON kind fits
//	name                       an object of the grammar, or its variant "name/TYPE", chosen by the member "type"
//
// The field "*" admits unknown members. Null counts as absent. Google's formats also take snake_case and any letter case
// in an enum.
type grammar map[string]string

// conform checks v, found at path, against a type.
func (c *checker) conform(g grammar, v gjson.Result, kind, path string) {
	for alternative := range strings.SplitSeq(kind, "|") {
		if !fits(v, alternative) {
			continue
		}
		switch inner := alternative[1 : len(alternative)-1]; {
		case alternative[0] == '=':
			word := v.Str
			if c.Format == Gemini {
				word = strings.ToUpper(word)
			}
			c.refuseIf(!oneOf(word, strings.ReplaceAll(alternative[1:], ",", " ")), path, "Invalid value %q. Supported values are: %s.", v.Str, alternative[1:])
		case alternative[0] == '[':
			for i, element := range v.Array() {
				c.conform(g, element, inner, fmt.Sprintf("%s[%d]", path, i))
			}
		case alternative[0] == '{':
			for key, member := range v.ForEach {
				c.conform(g, member, inner, path+"."+key.Str)
			}
		case v.IsObject() && alternative != "obj" && alternative != "any":
			c.conformObject(g, v, alternative, path)
		}
		return
	}
	c.refuse(Refusal{Param: path, Code: "invalid_type", Message: "Invalid type: expected " + kind + "."})
}

func fits(v gjson.Result, kind string) bool {
	switch {
	case kind == "any":
		return true
	case kind == "str", kind[0] == '=':
		return v.Type == gjson.String
	case kind == "int":
		return v.Type == gjson.Number && v.Num == math.Trunc(v.Num)
	case kind == "num":
		return v.Type == gjson.Number
	case kind == "bool":
		return v.IsBool()
	case kind[0] == '[':
		return v.IsArray()
	}
	return v.IsObject()
}

func (c *checker) conformObject(g grammar, v gjson.Result, name, path string) {
	tag := v.Get("type").Str
	fields, tagged := g[name+"/"+tag]
	if !tagged {
		var known bool
		if fields, known = g[name]; !known {
			c.refuseIf(true, path+".type", "Input tag %q does not match any of the expected tags.", tag)
			return
		}
	}
	at := func(key string) string { return strings.TrimPrefix(path+"."+key, ".") }
	kinds := map[string]string{}
	if tagged {
		kinds["type"] = "str"
	}
	for field := range strings.FieldsSeq(fields) {
		key, kind, _ := strings.Cut(field, ":")
		key, required := strings.CutSuffix(key, "!")
		kinds[key] = cmp.Or(kind, "any")
		if required && !given(member(v, key)) {
			c.refuse(Refusal{Param: at(key), Code: "missing_required_parameter", Message: "Field required"})
		}
	}
	seen := map[string]bool{}
	for k, value := range v.ForEach {
		key := k.Str
		if c.Format == Gemini {
			key = camelCase(key)
		}
		c.refuseIf(seen[key], at(key), "Duplicate field.")
		seen[key] = true
		if kind := cmp.Or(kinds[key], kinds["*"]); kind == "" {
			c.refuse(Refusal{Param: at(key), Code: "unknown_parameter", Message: "Unknown field: extra inputs are not permitted."})
		} else if given(value) {
			c.conform(g, value, kind, at(key))
		}
	}
}

// member follows keys into an object, each spelled as given or in snake_case.
func member(v gjson.Result, keys ...string) gjson.Result {
	for _, key := range keys {
		var found gjson.Result
		for k, value := range v.ForEach {
			if k.Str == key || camelCase(k.Str) == key {
				found = value
				break
			}
		}
		v = found
	}
	return v
}

func camelCase(key string) string {
	head, tail, ok := strings.Cut(key, "_")
	if !ok || tail == "" {
		return key
	}
	return head + strings.ToUpper(tail[:1]) + camelCase(tail[1:])
}
