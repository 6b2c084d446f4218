package suggest

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"toolgate/catalog"
	"toolgate/policy"
	"toolgate/translate"
	"toolgate/translate/span"
)

// narrowest returns the least that admits all of g's calls.
func narrowest(name string, g *group, proxyRuns func(translate.ToolKind) bool) *Operation {
	op := &Operation{Operation: policy.Operation{Name: name, Mode: policy.Enforce, Targets: []policy.Target{{Model: g.model}}}}
	uses := map[translate.ToolKind][]shapeOfTool{}
	var toolKeys, listed, plain bool
	outputLimit := 0
	for _, call := range g.shapes {
		op.admitKeys(call)
		for _, tool := range call.Tools {
			uses[tool.Kind] = append(uses[tool.Kind], tool)
		}
		toolKeys, listed = toolKeys || call.ToolKeys, listed || call.Listed
		plain = plain || !call.Listed && len(call.Tools) == 0
		outputLimit = max(outputLimit, roomFor(call, g.model))
	}
	outputLimit = min(outputLimit, cmp.Or(g.outputLimit, outputLimit))
	for _, kind := range translate.ToolKinds {
		if uses[kind] != nil {
			op.admitTool(uses[kind], proxyRuns(kind))
		}
	}
	op.limitUnlimited()

	allowed, hasTools := &op.Overrides, len(op.Targets[0].Builtins) > 0
	op.ToolsOnRequest = hasTools && plain
	allowed.Tools = hasTools && (listed || plain) || toolKeys && !allowed.Functions
	op.RefuseWhenOff = !allowed.ResponseFormat || !allowed.Tools && !allowed.Functions
	if most := g.model.MaxOutputTokens; !g.model.Known || most == 0 || outputLimit < most {
		op.Params[translate.MaxTokens] = span.Int(min(outputLimit, 1<<31-1))
	}
	op.Match, allowed.Extra = sortedSet(op.Match), sortedSet(allowed.Extra)
	if op.ProxyTools != nil {
		op.stayOpenIfUnsound()
	}
	return op
}

// stayOpenIfUnsound is for the proxy's tools, which an open operation can hand
// out call by call in ways that an operation with a model cannot grant.
func (op *Operation) stayOpenIfUnsound() {
	findings := policy.Check(&op.Operation)
	fault := slices.IndexFunc(findings, func(f policy.Finding) bool { return !f.Warning })
	if fault < 0 {
		return
	}
	var target policy.Target
	for _, tool := range op.Targets[0].Builtins {
		target.Builtins = append(target.Builtins, translate.Builtin{Kind: tool.Kind, Run: tool.Run})
	}
	*op = Operation{Operation: policy.Operation{Name: op.Name, Mode: policy.Open, Match: op.Match, Targets: []policy.Target{target}, Emulate: true}}
	op.note("This stays open, since check would refuse it with its model: %s", findings[fault].Message)
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func (op *Operation) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(op.Notes, note) {
		op.Notes = append(op.Notes, note)
	}
}

// onlyObserve is for traffic that no enforcing operation admits.
func (op *Operation) onlyObserve(format string, args ...any) {
	op.Mode = policy.Observe
	op.note(format+" Change that in the app before you remove mode.", args...)
}

func (op *Operation) admitKeys(call *shape) {
	allowed := &op.Overrides
	if call.Alias != "" {
		op.Match = append(op.Match, call.Alias)
	}
	for _, name := range call.Parameters {
		if param, known := translate.ParamNamed(name); known {
			allowed.Params = allowed.Params.With(param)
		} else {
			allowed.Extra = append(allowed.Extra, name)
		}
	}
	if call.UnlistableKeys {
		op.onlyObserve("Some calls pass on keys that parameters cannot list.")
	}
	op.MaxFunctions, op.MaxSchemaBytes = max(op.MaxFunctions, call.Functions), max(op.MaxSchemaBytes, call.SchemaBytes)
	allowed.Functions = op.MaxFunctions > 0
	allowed.ResponseFormat = allowed.ResponseFormat || call.Format != ""
	// The operation may have been given another model since the call.
	op.Emulate = op.Emulate || call.Emulated ||
		call.Format == translate.OutputJSONObject && !slices.Contains(op.Targets[0].Model.ResponseFormats, call.Format)
}

// roomFor returns the output limit that a call needs. One that set none gets
// twice what it used, and enough that a limit never turns reasoning off.
func roomFor(call *shape, model *catalog.Model) int {
	return cmp.Or(call.OutputLimit, max(2*call.OutputLength, 4*model.Reasoning.MinBudget))
}

// admitTool grants the least that admits all uses of one built-in tool.
func (op *Operation) admitTool(uses []shapeOfTool, proxyRuns bool) {
	target := &op.Targets[0]
	tool := translate.Builtin{Kind: uses[0].Kind, Run: uses[0].Run, Offline: true}
	if slices.ContainsFunc(uses, func(use shapeOfTool) bool { return use.Run != tool.Run }) {
		tool.Run = translate.RunAuto
	}
	if !proxyRuns && tool.Run == translate.RunProxy {
		op.onlyObserve("Some calls ask for %s, which the proxy no longer runs.", tool.Kind)
		return
	} else if !proxyRuns {
		tool.Run = translate.RunProvider
	}
	var taken []translate.ToolSetting
	native := target.Model.Tools[tool.Kind]
	if native != nil && tool.Run != translate.RunProxy {
		taken = native.Settings
	} else if native == nil && tool.Run == translate.RunProvider {
		op.onlyObserve("Some calls ask for %s, which this model lacks.", tool.Kind)
		return
	}
	if tool.Run != translate.RunProvider {
		taken = slices.Concat(taken, policy.ProxySettings(tool.Kind))
		op.ProxyTools = append(op.ProxyTools, tool.Kind)
	}

	for _, use := range uses {
		asked := translate.Builtin{MaxUses: use.MaxUses, MaxContentTokens: use.MaxContentTokens, Allowed: use.Allowed, Blocked: use.Blocked, Offline: use.Offline}
		for _, setting := range asked.Settings() {
			if !slices.Contains(taken, setting) {
				op.onlyObserve("Some calls set %s on %s, which this model does not take.", setting, tool.Kind)
			}
		}
	}

	widenLimits(&tool, uses)
	if tool.MaxUses > policy.MostUses {
		tool.MaxUses = policy.MostUses
		op.onlyObserve("Some calls ask for more than %d uses of %s, the most that an operation grants.", policy.MostUses, tool.Kind)
	}
	if tool.Allowed, tool.Blocked = widestSites(uses); len(tool.Allowed) > mostSites {
		tool.Allowed = nil
		op.note("The calls allow more than %d sites for %s, which is too many to list.", mostSites, tool.Kind)
	}
	for _, setting := range tool.Settings() {
		if !slices.Contains(taken, setting) {
			tool.Unset(setting)
		}
	}
	target.Builtins = append(target.Builtins, tool)
}

// limitUnlimited gives the default limit to each tool that has none and runs with one.
func (op *Operation) limitUnlimited() {
	target := &op.Targets[0]
	call := &policy.Bare(&op.Operation, target).Call
	for i := range target.Builtins {
		tool := &target.Builtins[i]
		if native := call.Builtin(tool.Kind); tool.MaxUses == 0 && (native == nil || native.MaxUses > 0) {
			tool.MaxUses = policy.DefaultUses
		}
	}
}

func widenLimits(tool *translate.Builtin, uses []shapeOfTool) {
	const usualSize = "medium" // of a search that names none
	size, wholePages, unlimited := 0, false, false
	for _, use := range uses {
		tool.MaxUses, unlimited = max(tool.MaxUses, use.MaxUses), unlimited || use.MaxUses == 0
		tool.MaxContentTokens, wholePages = max(tool.MaxContentTokens, use.MaxContentTokens), wholePages || use.MaxContentTokens == 0
		size = max(size, slices.Index(translate.ContextSizes, cmp.Or(use.ContextSize, usualSize)))
		tool.Offline = tool.Offline && use.Offline
	}
	if unlimited && tool.MaxUses <= policy.DefaultUses {
		tool.MaxUses = 0 // under run: auto, a limit would take the tool from a provider that has none
	}
	if wholePages {
		tool.MaxContentTokens = 0
	}
	if translate.ContextSizes[size] != usualSize {
		tool.ContextSize = translate.ContextSizes[size]
	}
}

// mostSites is the longest list that a configuration takes.
const mostSites = 256

// widestSites returns the one list that lets each use reach what it did, and least else.
func widestSites(uses []shapeOfTool) (allowed, blocked []string) {
	var blocklists [][]string
	for _, use := range uses {
		if allowed = append(allowed, use.Allowed...); len(use.Allowed) == 0 {
			blocklists = append(blocklists, use.Blocked)
		}
	}
	if allowed = sortedSet(allowed); blocklists == nil {
		return outermost(allowed), nil
	}
	// Of a list's outermost sites at most one covers a given site, so the counts add up to lists.
	blocks, reached, aboveReached := map[string]int{}, map[string]bool{}, map[string]bool{}
	for _, list := range blocklists {
		for _, site := range outermost(sortedSet(slices.Clone(list))) {
			blocks[site]++
		}
	}
	for _, site := range allowed {
		reached[site] = true
		for wider := range covering(site) {
			aboveReached[wider] = true
		}
	}
	blocked = outermost(slices.DeleteFunc(sortedSet(slices.Concat(blocklists...)), func(site string) bool {
		lists, overlaps := blocks[site], reached[site] || aboveReached[site]
		for wider := range covering(site) {
			lists, overlaps = lists+blocks[wider], overlaps || reached[wider]
		}
		return lists < len(blocklists) || overlaps
	}))
	return nil, blocked[:min(len(blocked), mostSites)]
}

// outermost returns those of a sorted set of sites that are within no other.
func outermost(sites []string) []string {
	return slices.DeleteFunc(slices.Clone(sites), func(site string) bool {
		for wider := range covering(site) {
			if _, found := slices.BinarySearch(sites, wider); found {
				return true
			}
		}
		return false
	})
}

// covering yields every other site that site is within.
func covering(site string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, parent, ok := strings.Cut(site, "."); ok; _, parent, ok = strings.Cut(parent, ".") {
			if wildcard := "*." + parent; !yield(parent) || wildcard != site && !yield(wildcard) {
				return
			}
		}
	}
}
