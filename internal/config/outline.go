package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"toolgate/translate"
	"toolgate/translate/span"
)

// An outline is a [Draft], or a value in one, as the file would spell it. Nil is a value that is not given.
type outline struct {
	kind      yaml.Kind
	style     yaml.Style
	tag, text string
	parts     []part
	// optional marks a collection that is left out of the file once it is empty.
	optional bool
}

// A part is a member of a mapping or an element of a list. An element's name
// tells it from the others, and its position is that in the file, from 1.
type part struct {
	name     string
	position int
	*outline
}

func (o *outline) equal(other *outline) bool {
	if o == nil || other == nil {
		return o == other
	}
	return o.kind == other.kind && o.tag == other.tag && o.text == other.text &&
		slices.EqualFunc(o.parts, other.parts, func(a, b part) bool { return a.name == b.name && a.equal(b.outline) })
}

func (o *outline) byName() map[string]part {
	parts := make(map[string]part, len(o.parts))
	for _, p := range o.parts {
		parts[p.name] = p
	}
	return parts
}

// with adds a member, if it is given.
func (o *outline) with(name string, value *outline) *outline {
	if value != nil {
		o.parts = append(o.parts, part{name: name, outline: value})
	}
	return o
}

func (o *outline) unlessEmpty() *outline {
	if len(o.parts) == 0 {
		return nil
	}
	return o
}

// unfolded gives each member a line of its own, unless they are few.
func (o *outline) unfolded() *outline {
	if len(o.parts) > 2 {
		o.style = 0
	}
	return o
}

func mapping(style yaml.Style) *outline { return &outline{kind: yaml.MappingNode, style: style} }

func scalar(tag, text string) *outline {
	if text == "" {
		return nil
	}
	return &outline{kind: yaml.ScalarNode, tag: tag, text: text}
}

func word[T ~string](text T) *outline { return scalar("!!str", string(text)) }

// count leaves what is not a number as text, for the loader to judge.
func count(text string) *outline {
	if n, err := strconv.Atoi(text); err == nil && strconv.Itoa(n) == text {
		return scalar("!!int", text)
	}
	return word(text)
}

func switchedOn(on bool) *outline {
	if !on {
		return nil
	}
	return scalar("!!bool", "true")
}

func words(list []string) *outline {
	o := &outline{kind: yaml.SequenceNode, style: yaml.FlowStyle}
	for i, text := range list {
		if text != "" {
			o.parts = append(o.parts, part{text, i + 1, word(text)})
		}
	}
	return o.unlessEmpty()
}

// An outliner notes the values of a draft that no file could hold.
type outliner struct {
	faults []Finding
	// refusalNested is set where the file has refuse_when_off within input_overrides.
	refusalNested bool
}

func (o *outliner) operation(d *Draft) *outline {
	fallbacks := &outline{kind: yaml.SequenceNode}
	for i := 1; i < len(d.Targets); i++ {
		target := &d.Targets[i]
		value := &outline{kind: yaml.ScalarNode, tag: "!!str", text: target.Model}
		if target.OwnTools {
			value = mapping(0).with("model", value).with("tools", o.tools(target))
		}
		fallbacks.parts = append(fallbacks.parts, part{identity(target.Position, i), target.Position, value})
	}
	overrides := mapping(yaml.FlowStyle).with("tools", switchedOn(d.Overrides.Tools)).with("functions", switchedOn(d.Overrides.Functions)).
		with("response_format", switchedOn(d.Overrides.ResponseFormat)).
		with("parameters", cmp.Or(switchedOn(d.Overrides.AllParameters), words(d.Overrides.Parameters))).
		with("refuse_when_off", switchedOn(d.RefuseWhenOff && o.refusalNested))
	tools := o.tools(&d.Targets[0])
	tools.optional, overrides.optional = true, true // the file's may have more than a draft shows
	var emulate *outline
	if on, err := parseBool(d.Emulate); err == nil {
		emulate = scalar("!!bool", strconv.FormatBool(on))
	}
	return mapping(0).with("mode", word(d.Mode)).with("match", words(d.Match)).with("model", word(d.Targets[0].Model)).
		with("fallbacks", fallbacks.unlessEmpty()).with("max_output_tokens", count(d.MaxOutputTokens)).with("tools", tools).
		with("tool_choice", word(d.Choice)).with("response_format", o.format(&d.Format)).with("emulate", emulate).
		with("tools_on_request", switchedOn(d.ToolsOnRequest)).with("input_overrides", overrides.unfolded()).
		with("refuse_when_off", switchedOn(d.RefuseWhenOff && !o.refusalNested)).
		with("max_functions", count(d.MaxFunctions)).with("max_schema_bytes", count(d.MaxSchemaBytes))
}

// identity names the element i of a draft's list by its position in the file, if it has one.
func identity(position, i int) string {
	if position == 0 {
		return "new " + strconv.Itoa(i)
	}
	return strconv.Itoa(position)
}

func (o *outliner) tools(target *DraftTarget) *outline {
	tools := &outline{kind: yaml.SequenceNode}
	for _, kind := range translate.ToolKinds {
		if tool := target.Builtin(kind); tool != nil {
			tools.parts = append(tools.parts, part{string(kind), tool.position, tool.outline()})
		}
	}
	for i, f := range target.Functions {
		function := mapping(0).with("type", word("function")).with("name", word(f.Name)).with("description", word(f.Description)).
			with("strict", switchedOn(f.Strict)).with("parameters", o.schema(cmp.Or(f.Name, "a function"), f.Schema))
		tools.parts = append(tools.parts, part{identity(f.Position, i), f.Position, function})
	}
	return tools
}

func (b *DraftBuiltin) outline() *outline {
	tool := mapping(yaml.FlowStyle).with("type", word(b.Kind))
	if b.Run != defaultRunner(b.Kind) {
		tool.with("run", word(b.Run))
	}
	location := mapping(yaml.FlowStyle).with("country", word(b.Location.Country)).with("region", word(b.Location.Region)).
		with("city", word(b.Location.City)).with("timezone", word(b.Location.Timezone))
	tool.with(string(translate.SettingMaxUses), count(b.MaxUses)).with(string(translate.SettingMaxContentTokens), count(b.MaxContentTokens)).
		with(string(translate.SettingAllowed), words(b.Allowed)).with(string(translate.SettingBlocked), words(b.Blocked)).
		with(string(translate.SettingLocation), location.unlessEmpty()).with(string(translate.SettingContextSize), word(b.ContextSize))
	if b.Offline {
		tool.with(string(translate.SettingOffline), scalar("!!bool", "false"))
	}
	return tool.unfolded()
}

func (o *outliner) format(f *DraftFormat) *outline {
	if f.Kind != translate.OutputJSONSchema {
		return word(f.Kind)
	}
	return mapping(0).with("type", word(f.Kind)).with("name", word(f.Name)).with("description", word(f.Description)).
		with("strict", switchedOn(f.Strict)).with("schema", o.schema("the response format", f.Schema))
}

func (o *outliner) schema(owner, text string) *outline {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	if _, valid := span.Parse(text); !valid {
		message := fmt.Sprintf("The schema of %.64s is not valid JSON. Check its quotes, commas and brackets.", owner)
		o.faults = append(o.faults, Finding{Code: syntaxError, Message: message})
		return nil
	}
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	return outlineJSON(tokens)
}

// outlineJSON reads the next value of valid JSON, with its keys in order and its numbers as they are.
func outlineJSON(tokens *json.Decoder) *outline {
	token, _ := tokens.Token()
	switch value := token.(type) {
	case json.Delim:
		o := &outline{kind: yaml.SequenceNode, style: yaml.FlowStyle}
		for tokens.More() {
			name := strconv.Itoa(len(o.parts))
			if value == '{' {
				key, _ := tokens.Token()
				name, _ = key.(string)
			}
			below := outlineJSON(tokens)
			if below.kind == yaml.MappingNode || below.kind == yaml.SequenceNode && below.style == 0 {
				o.style = 0 // only the innermost mappings are on one line
			}
			o.parts = append(o.parts, part{name, len(o.parts) + 1, below})
		}
		if end, _ := tokens.Token(); end == json.Delim('}') {
			o.kind = yaml.MappingNode
		}
		return o
	case string:
		return &outline{kind: yaml.ScalarNode, tag: "!!str", text: value}
	case json.Number:
		if _, err := value.Int64(); err == nil {
			return scalar("!!int", value.String())
		}
		return scalar("!!float", value.String())
	case bool:
		return scalar("!!bool", strconv.FormatBool(value))
	default:
		return scalar("!!null", "null")
	}
}
