package translate

import (
	"slices"
	"strings"

	"toolgate/translate/span"
)

// The codes of the warnings on a call.
const (
	WarnIgnored        = "input_key_ignored"
	WarnAdjusted       = "parameter_adjusted"
	WarnSchemaAdjusted = "schema_adjusted"
	WarnEmulated       = "emulated"
	WarnToolSkipped    = "provider_tool_skipped"
	WarnStateMissing   = "reasoning_state_missing"
	WarnNotInCatalog   = "model_not_in_catalog"
	WarnCeilingPassed  = "ceiling_exceeded"
	WarnTruncated      = "tool_result_truncated"
	WarnCallsDropped   = "extra_calls_dropped"
	WarnLoopEnded      = "tool_loop_ended"
	WarnWouldIgnore    = "would_ignore"
	WarnWouldRefuse    = "would_refuse"
)

// A Warning tells the caller of something that was not done as asked. It names
// keys and tools, never content.
type Warning struct {
	Code    string   `json:"code"`
	Keys    []string `json:"keys,omitempty"`
	Message string   `json:"message"`
	Details *Details `json:"details,omitempty"`
}

// warningTexts introduce the keys of the warnings that list some.
var warningTexts = map[string]string{
	WarnIgnored:        "These keys of the request were not used",
	WarnAdjusted:       "These parameters were changed to fit the operation or the model",
	WarnSchemaAdjusted: "These schemas were rewritten for the provider, with keywords that it refuses moved into descriptions",
	WarnEmulated:       "The model lacks these, so they were asked for by instruction",
	WarnToolSkipped:    "These parts of providerTools were skipped",
	WarnWouldIgnore:    "The operation's policy would not use these keys of the request",
}

// Notes gathers a call's warnings, one for each code. The zero Notes is empty.
type Notes struct {
	warnings []Warning
}

// Ignore names a key, or the path of a field such as messages[].name, that was not used.
func (n *Notes) Ignore(key string) { n.Name(WarnIgnored, key) }

// Name adds key to the warning with that code, once.
func (n *Notes) Name(code, key string) {
	const mostKeys, longestKey = 64, 256 // a warning must not grow with a hostile request
	i := n.index(code)
	if i < 0 {
		i, n.warnings = len(n.warnings), append(n.warnings, Warning{Code: code})
	}
	w := &n.warnings[i]
	key = key[:min(len(key), longestKey)]
	switch {
	case len(w.Keys) > mostKeys || slices.Contains(w.Keys, key):
	case len(w.Keys) == mostKeys:
		w.Keys = append(w.Keys, "…")
	default:
		w.Keys = append(w.Keys, strings.Clone(key))
	}
}

// Warn adds w, unless there is a warning with its code.
func (n *Notes) Warn(w Warning) {
	if n.index(w.Code) < 0 {
		n.warnings = append(n.warnings, w)
	}
}

// Keys returns what the warning with that code names.
func (n *Notes) Keys(code string) []string {
	if i := n.index(code); i >= 0 {
		return n.warnings[i].Keys
	}
	return nil
}

func (n *Notes) index(code string) int {
	return slices.IndexFunc(n.warnings, func(w Warning) bool { return w.Code == code })
}

// Warnings returns the warnings in the order that they first arose.
func (n *Notes) Warnings() []Warning {
	for i := range n.warnings {
		if w := &n.warnings[i]; warningTexts[w.Code] != "" && len(w.Keys) > 0 {
			w.Message = warningTexts[w.Code] + ": " + strings.Join(w.Keys, ", ")
		}
	}
	return n.warnings
}

// WriteWarnings writes the list under the key "warnings".
func WriteWarnings(w *span.Writer, warnings []Warning) {
	w.List("warnings")
	for _, warning := range warnings {
		w.Object("").String("code", warning.Code).OptStrings("keys", warning.Keys).String("message", warning.Message)
		warning.Details.Write(w).End()
	}
	w.End()
}
