package spelling

import (
	"strings"

	"toolgate/translate"
	"toolgate/translate/span"
)

// Choice reads the tool choice that lies at path.
func Choice(path string, value span.Raw) (translate.ToolChoice, *translate.Error) {
	r := value.ReaderAt(path)
	var choice translate.ToolChoice
	if r.Kind() == span.String {
		word := r.Word()
		if choice.Mode = choiceMode(word); choice.Mode == "" {
			choice = forced(translate.ToolRef{Name: word})
		}
	} else if kind := r.Ahead("type"); kind == "allowed_tools" {
		choice.Mode = translate.ChooseAuto
		if readAllowedTools(r, &choice); len(choice.Only) == 0 {
			r.Fail("must list at least one tool")
		}
	} else if choice.Mode = choiceMode(kind); choice.Mode != "" {
		r.Raw()
	} else {
		choice = forced(readRef(r))
	}
	return choice, malformed(r, "tool_choice", translate.Details{Reason: translate.ToolNotAllowed})
}

func forced(ref translate.ToolRef) translate.ToolChoice {
	return translate.ToolChoice{Mode: translate.ChooseRequired, Only: []translate.ToolRef{ref}}
}

func choiceMode(word string) translate.ChoiceMode {
	switch strings.ToLower(word) {
	case "auto":
		return translate.ChooseAuto
	case "required", "any":
		return translate.ChooseRequired
	case "none":
		return translate.ChooseNone
	default:
		return ""
	}
}

// readAllowedTools reads the flat spelling and, through recursion, the nested one.
func readAllowedTools(r *span.Reader, choice *translate.ToolChoice) {
	for key := range r.Members() {
		switch key {
		case "allowed_tools":
			readAllowedTools(r, choice)
		case "mode":
			choice.Mode = choiceMode(OneOf(r, "auto", "required"))
		case "tools":
			for range r.Elements() {
				choice.Only = append(choice.Only, readRef(r))
			}
		default:
			r.Raw()
		}
	}
}

func readRef(r *span.Reader) translate.ToolRef {
	if kind := builtinKind(r.Ahead("type")); kind != "" {
		r.Raw()
		return translate.ToolRef{Kind: kind}
	}
	var ref translate.ToolRef
	for key := range r.Members() {
		switch key {
		case "function", "custom":
			ref = readRef(r)
		case "name":
			ref.Name = r.Word()
		default:
			r.Raw()
		}
	}
	if ref == (translate.ToolRef{}) {
		r.Fail("must be auto, required, none or allowed_tools, or name a tool")
	}
	return ref
}
