// Package suggest records the shape of the calls that open and observing
// operations accept, and works out the narrowest operations that admit them.
package suggest

import (
	"cmp"
	"math/bits"
	"slices"

	"toolgate/policy"
	"toolgate/translate"
	"toolgate/translate/span"
)

// version is that of a shape's stored form, which testdata/shapes-v1.jsonl pins.
const version = 1

// A shape is what a call asked for, without its content. Sizes are rounded up,
// so that an app's calls have few shapes. A [Recorder] writes it field by field.
type shape struct {
	Version int `json:"v"`
	// Operation took the call. Alias is the request's model, or "" if the path, a
	// header or the body named the operation. Model is the provider's.
	Operation string `json:"operation"`
	Alias     string `json:"alias"`
	Model     string `json:"model"`

	// Parameters has the known ones that were set, and the unknown keys that were passed on.
	Parameters []string `json:"parameters"`
	// ToolKeys is set if the request had any key about tools, and Listed if it said which built-in ones it wants.
	ToolKeys    bool          `json:"tool_keys"`
	Listed      bool          `json:"listed"`
	Tools       []shapeOfTool `json:"tools"`
	Functions   int           `json:"functions"`
	SchemaBytes int           `json:"schema_bytes"`
	// Format is the kind of the request's response format, if it had that key.
	Format   translate.OutputKind `json:"format"`
	Emulated bool                 `json:"emulated"`
	// UnlistableKeys is set if a key was passed on that is not in Parameters.
	UnlistableKeys bool `json:"unlistable_keys"`

	// OutputLimit is the request's. Without one, OutputLength is the answer's, in tokens.
	OutputLimit  int `json:"output_limit"`
	OutputLength int `json:"output_length"`
}

type shapeOfTool struct {
	Kind             translate.ToolKind `json:"type"`
	Run              translate.Runner   `json:"run"`
	MaxUses          int                `json:"max_uses"`
	MaxContentTokens int                `json:"max_content_tokens"`
	Allowed          []string           `json:"allowed_domains"`
	Blocked          []string           `json:"blocked_domains"`
	ContextSize      string             `json:"search_context_size"`
	Offline          bool               `json:"offline"`
}

// These keep a shape under the 16 KiB that the ledger takes.
const (
	longestName     = 256
	mostUnknownKeys = 32
	mostSiteBytes   = 4 << 10 // for one tool
)

// A Recorder writes the stored form of a call's shape. It can be reused, and
// then allocates nothing for a call without built-in tools.
type Recorder struct {
	w              span.Writer
	begun, limited bool
}

// Begin notes a request that op has accepted with plan. It keeps no reference to either.
func (r *Recorder) Begin(op *policy.Operation, target *policy.Target, req *translate.Request, plan *policy.Plan) {
	alias := req.Model
	if req.Routed {
		alias = ""
	}
	if r.begun = max(len(alias), len(plan.Model.ID)) <= longestName; !r.begun {
		return
	}
	w := &r.w
	w.Reset()
	w.Object("").Int("v", version).String("operation", op.Name).OptString("alias", alias).String("model", plan.Model.ID)
	r.writeKeys(req, plan)
	r.flag("listed", policy.ListsTools(req, plan.Model))
	r.flag("emulated", plan.Emulated.JSON || plan.Emulated.Choice.Mode != "")
	if tools := policy.Asked(op, target, req); len(tools) > 0 {
		w.List("tools")
		for i := range tools {
			tools[i].MaxUses = cmp.Or(tools[i].MaxUses, min(req.MaxToolCalls, policy.MostUses))
			r.writeTool(&tools[i])
		}
		w.End()
	}
	if functions := req.Tools.Functions; len(functions) > 0 {
		largest := 0
		for _, f := range functions {
			largest = max(largest, f.SchemaBytes())
		}
		w.Int("functions", roundUp(len(functions))).Int("schema_bytes", powerOfTwo(max(largest, 1024)))
	}
}

// End returns the shape of the call that was begun, or nil. It is valid until the next Begin.
func (r *Recorder) End(outputTokens int) []byte {
	if !r.begun {
		return nil
	}
	r.begun = false
	if !r.limited {
		r.w.Int("output_length", powerOfTwo(max(outputTokens, 512)))
	}
	return r.w.End().Bytes()
}

func (r *Recorder) flag(name string, set bool) {
	if set {
		r.w.Bool(name, true)
	}
}

func (r *Recorder) writeKeys(req *translate.Request, plan *policy.Plan) {
	var params translate.ParamSet
	var limit int
	var toolKeys bool
	for i := range req.Keys {
		switch key := &req.Keys[i]; key.Use {
		case translate.KeyTools, translate.KeyProviderTools, translate.KeyChoice, translate.KeyToolLimit:
			toolKeys = true
		case translate.KeyParam:
			if key.Fault != nil {
				continue // the caller's own data
			}
			if params = params.With(key.Param); key.Param == translate.MaxTokens {
				asked, _ := key.Value.Int()
				limit = max(limit, asked)
			}
		}
	}
	r.flag("tool_keys", toolKeys)
	if req.Has(translate.KeyFormat) {
		r.w.String("format", string(cmp.Or(req.Output.Kind, translate.OutputText)))
	}
	if r.limited = limit > 0; r.limited {
		r.w.Int("output_limit", roundUp(limit))
	}
	if params != 0 || len(plan.Call.Extra) > 0 {
		r.writeParameters(params, plan.Call.Extra)
	}
}

func (r *Recorder) writeParameters(known translate.ParamSet, unknown []translate.Field) {
	r.w.List("parameters")
	for name := range known.Names() {
		r.w.String("", name)
	}
	unlistable := false
	for i, field := range unknown {
		if i < mostUnknownKeys && translate.ValidName(field.Name) {
			r.w.String("", field.Name)
		} else {
			unlistable = true
		}
	}
	r.w.End()
	r.flag("unlistable_keys", unlistable)
}

func (r *Recorder) writeTool(tool *translate.Builtin) {
	r.w.Object("").String("type", string(tool.Kind)).String("run", string(tool.Run)).
		OptInt("max_uses", min(tool.MaxUses, policy.MostUses+1)).OptInt("max_content_tokens", roundUp(tool.MaxContentTokens)).
		OptStrings("allowed_domains", storedSites(tool.Allowed)).OptStrings("blocked_domains", storedSites(tool.Blocked)).
		OptString("search_context_size", tool.ContextSize)
	r.flag("offline", tool.Offline)
	r.w.End()
}

// storedSites returns sites in order. A list that is too long counts as none, which admits it.
func storedSites(sites []string) []string {
	size := 0
	for _, site := range sites {
		size += len(site) + len(`"",`)
	}
	if size > mostSiteBytes {
		return nil
	}
	return slices.Sorted(slices.Values(sites))
}

// powerOfTwo returns the least one that is not below n, which is at least 1.
func powerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

// roundUp returns the next number of the kind that people choose: one digit and zeros, or a power of two.
func roundUp(n int) int {
	if n == 0 {
		return 0
	}
	unit := 1
	for unit*10 < n {
		unit *= 10
	}
	return min((n+unit-1)/unit*unit, powerOfTwo(n))
}
