package config

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"toolgate/policy"
	"toolgate/translate"
	"toolgate/translate/span"
	"toolgate/translate/spelling"
)

// The keys that are offered in place of an unknown one.
var (
	builtinKeys = []string{
		"type", "run", "max_uses", "max_content_tokens", "allowed_domains", "blocked_domains", "user_location",
		"search_context_size", "external_web_access", "cache_control",
	}
	locationKeys = []string{"country", "region", "city", "timezone"}
	functionKeys = []string{"type", "name", "description", "parameters", "strict", "format", "cache_control"}
	formatKeys   = []string{"type", "name", "description", "schema", "strict", "json_schema"}
)

// schemaKeys are those whose value is a JSON Schema.
var schemaKeys = []string{"parameters", "input_schema", "parametersJsonSchema", "schema"}

// A toolSet is a list of tools with the place of each built-in one.
type toolSet struct {
	translate.ToolList
	places map[translate.ToolKind]place
	// partial is set if some tool could not be read.
	partial bool
}

// readTools reads each tool apart, so that a fault in one hides none in the next.
func (l *loader) readTools(list place) toolSet {
	set := toolSet{places: map[translate.ToolKind]place{}}
	for _, at := range list.elements() {
		tool, ok := l.json(at, "type")
		if !ok {
			set.partial = true
			continue
		}
		read := spelling.ReadTools("tool", "["+tool+"]")
		for _, path := range read.Uncarried {
			known := functionKeys
			if strings.Contains(path, "location.") {
				known = locationKeys
			} else if len(read.Builtins) > 0 {
				known = builtinKeys
			}
			l.uncarried(at, strings.TrimPrefix(path, "tool[]"), known)
		}
		if read.Fault != nil {
			code := "tool_malformed"
			if len(read.Functions) > 0 {
				code = "function_malformed"
			}
			l.failSpelling(at, code, "tool[0]", read.Fault)
			set.partial = true
			continue
		}
		for _, builtin := range read.Builtins {
			l.completeBuiltin(at, &builtin)
			set.Builtins, set.places[builtin.Kind] = append(set.Builtins, builtin), at
		}
		set.Functions = append(set.Functions, read.Functions...)
	}
	return set
}

func defaultRunner(kind translate.ToolKind) translate.Runner {
	if kind == translate.GetTime || kind == translate.ImageGeneration || kind == translate.ImageEdit {
		return translate.RunProxy
	}
	return translate.RunProvider
}

func (l *loader) completeBuiltin(at place, tool *translate.Builtin) {
	tool.Run = cmp.Or(tool.Run, defaultRunner(tool.Kind))
	allowed := allowedAt(at)
	if allowed.given() && len(tool.Allowed) == 0 {
		l.fail(allowed, invalidValue, "is empty, which would allow every site. List the sites, or remove the key.")
	}
	tool.Allowed = l.canonicalSites(allowed, tool.Allowed)
	tool.Blocked = l.canonicalSites(at.key(string(translate.SettingBlocked)), tool.Blocked)
}

// allowedAt returns the place of a tool's allowed sites, in whichever spelling it has them.
func allowedAt(tool place) place {
	for _, fields := range []place{tool, tool.key("filters")} {
		for _, key := range []string{string(translate.SettingAllowed), "allowedDomains"} {
			if at := fields.key(key); at.given() {
				return at
			}
		}
	}
	return tool.key(string(translate.SettingAllowed))
}

func (l *loader) canonicalSites(at place, sites []string) (canonical []string) {
	for i, given := range sites {
		if site, err := policy.CanonicalSite(given); err != nil {
			l.fail(at.element(i), "tool_malformed", "%v. Write it like example.com or *.example.com.", err)
		} else if !slices.Contains(canonical, site) {
			canonical = append(canonical, site)
		}
	}
	return canonical
}

func (l *loader) readChoice(at place) translate.ToolChoice {
	value, ok := l.json(at, "")
	if !ok {
		return translate.ToolChoice{}
	}
	choice, fault := spelling.Choice("tool_choice", value)
	if fault != nil {
		l.failSpelling(at, invalidValue, "tool_choice", fault)
		return translate.ToolChoice{}
	}
	return choice
}

func (l *loader) readFormat(at place) translate.ResponseFormat {
	value, ok := l.json(at, "type")
	if !ok {
		return translate.ResponseFormat{}
	}
	format, uncarried, fault := spelling.Format("response_format", value)
	for _, path := range uncarried {
		if path = strings.TrimPrefix(path, "response_format"); path == ".schema" {
			l.fail(at, conflict, "has a schema, which only the type json_schema takes. Change the type, or remove the schema.")
		} else {
			l.uncarried(at, path, formatKeys)
		}
	}
	if fault != nil {
		l.failSpelling(at, invalidValue, "response_format", fault)
		return translate.ResponseFormat{}
	}
	return format
}

// uncarried reports the unknown key at the end of a path below at.
func (l *loader) uncarried(at place, path string, known []string) {
	last := strings.LastIndex(path, ".")
	l.unknownKey(at.follow(path[:max(last, 0)]).key(path[last+1:]), path[last+1:], known)
}

// failSpelling reports a fault whose message starts with a path below root, which is the value at a place.
func (l *loader) failSpelling(at place, code, root string, fault *translate.Error) {
	message := fault.Message
	if rest, ok := strings.CutPrefix(message, root); ok {
		var path string
		path, message, _ = strings.Cut(rest, " ")
		at = at.follow(path)
	}
	l.fail(at, code, "%s", message)
}

// json returns the value at a place as a request would have it, with its keys in
// order. A bare word stands for a mapping with that word under short, if short is given.
func (l *loader) json(at place, short string) (_ span.Raw, ok bool) {
	if !at.given() {
		return "", false
	}
	w := jsonWriter{loader: l, ok: true}
	if short != "" && at.is(yaml.ScalarNode) {
		w.Object("").Key(short)
		w.setting(at, short, 0)
		w.End()
	} else {
		w.setting(at, "", 0)
	}
	return w.Value(), w.ok
}

type jsonWriter struct {
	span.Writer
	*loader
	ok bool
	// asWritten leaves the variables in a literal unexpanded.
	asWritten bool
}

func (w *jsonWriter) textOf(at place) string {
	if w.asWritten && at.given() {
		return at.node.written
	}
	return at.text()
}

// maxNesting keeps within what a [span.Writer] can open.
const maxNesting = 60

// setting writes a value whose type follows from its key, as elsewhere in the file.
func (w *jsonWriter) setting(at place, key string, depth int) {
	if slices.Contains(schemaKeys, key) {
		w.literal(at, key, depth)
		return
	}
	if !at.is(yaml.ScalarNode) {
		w.collection(at, depth, w.setting)
		return
	}
	w.ok = w.resolved(at) && w.ok
	text := at.text()
	count, notCount := parseCount(text)
	on, notBool := parseBool(text)
	switch {
	case strings.HasPrefix(key, "max") && notCount == nil:
		w.Int("", count)
	case (key == "strict" || strings.HasPrefix(key, "external")) && notBool == nil:
		w.Bool("", on)
	case strings.HasSuffix(key, "_domains"):
		w.Strings("", []string{text})
	case key == "type":
		w.String("", strings.ToLower(text))
	default:
		w.String("", text)
	}
}

// literal writes a part of a JSON Schema, where a value has the type that YAML gives it.
func (w *jsonWriter) literal(at place, key string, depth int) {
	if key == "type" && at.is(yaml.SequenceNode) {
		var types []string
		for _, element := range at.elements() {
			w.ok = w.resolved(element) && w.ok
			if types = append(types, w.textOf(element)); !element.given() {
				types[len(types)-1] = "null" // as in [string, null]
			}
		}
		w.Strings("", types)
		return
	}
	if !at.is(yaml.ScalarNode) {
		w.collection(at, depth, w.literal)
		return
	}
	w.ok = w.resolved(at) && w.ok
	text, numeric := w.textOf(at), at.node.tag == "!!int" || at.node.tag == "!!float"
	exact, isJSON := span.Parse(text)
	number, notNumber := parseNumber(text)
	switch {
	case at.node.tag == "!!bool":
		w.Bool("", strings.EqualFold(text, "true"))
	case numeric && isJSON:
		w.Raw("", exact)
	case numeric && notNumber == nil:
		w.Raw("", span.Float(number))
	default:
		w.String("", text)
	}
}

func (w *jsonWriter) collection(at place, depth int, write func(at place, key string, depth int)) {
	switch {
	case !at.given():
		w.Null("")
	case depth == maxNesting:
		w.fail(at, invalidValue, "nests more than %d deep. Flatten it with $ref.", maxNesting)
		w.ok = false
		w.Null("")
	case at.is(yaml.SequenceNode):
		w.List("")
		for _, element := range at.elements() {
			write(element, "", depth+1)
		}
		w.End()
	default:
		w.Object("")
		for name, member := range at.members() {
			w.Key(name)
			write(member, name, depth+1)
		}
		w.End()
	}
}
