package policy

import (
	"slices"
	"strings"

	"toolgate/catalog"
	"toolgate/translate"
)

// ProxySettings returns the settings that a tool takes when the proxy runs it.
func ProxySettings(kind translate.ToolKind) []translate.ToolSetting {
	all := []translate.ToolSetting{translate.SettingMaxUses, translate.SettingAllowed, translate.SettingBlocked, translate.SettingMaxContentTokens}
	switch kind {
	case translate.WebFetch:
		return all
	case translate.WebSearch:
		return append(all[:3], translate.SettingLocation)
	default:
		return all[:1]
	}
}

// fitBuiltins decides who runs each built-in tool, and holds it to what that runner takes.
func (p *planner) fitBuiltins() {
	wanted := p.Call.Builtins
	p.Call.Builtins = wanted[:0]
	hasFunctions := len(p.Call.Functions) > 0 ||
		slices.ContainsFunc(wanted, func(tool translate.Builtin) bool { return p.runner(&tool, false) == translate.RunProxy })
	for _, tool := range wanted {
		tool.Run = p.runner(&tool, hasFunctions)
		switch {
		case tool.Run == translate.RunProxy:
			p.fitProxied(tool)
		case hasFunctions && !p.Model.BuiltinsWithFunctions && p.bestEffort && tool.Kind == translate.WebSearch:
			p.Notes.Name(translate.WarnToolSkipped, p.searchPath())
		default:
			p.fitNative(tool, hasFunctions)
		}
	}
	search := p.Call.Builtin(translate.WebSearch)
	if p.sizeLowered && search != nil && search.ContextSize != "" {
		p.Notes.Name(translate.WarnAdjusted, toolPath(translate.SettingContextSize))
	}
	if p.Model.AlwaysSearches && (search == nil || len(search.Allowed)+len(search.Blocked) > 0) {
		p.unsupported("tools", "searches the whole web on every call, so the call must have web_search with no sites.").tool = translate.WebSearch
	}
}

// runner resolves run: auto to the provider where it can honour the whole tool.
func (p *planner) runner(tool *translate.Builtin, hasFunctions bool) translate.Runner {
	if tool.Run != translate.RunAuto {
		return tool.Run
	}
	native := p.Model.Tools[tool.Kind]
	honoured := native != nil && firstWildcard(tool.Allowed) == "" &&
		!slices.ContainsFunc(tool.Settings(), func(s translate.ToolSetting) bool { return !slices.Contains(native.Settings, s) }) &&
		(!hasFunctions || p.Model.BuiltinsWithFunctions) && !slices.Contains(native.NotAtEfforts, p.effort())
	if honoured || !p.proxyRuns(tool.Kind) {
		return translate.RunProvider
	}
	return translate.RunProxy
}

func (p *planner) proxyRuns(kind translate.ToolKind) bool {
	return slices.Contains(p.op.ProxyTools, kind)
}

func (p *planner) fitNative(tool translate.Builtin, hasFunctions bool) {
	mend := "Remove it."
	if p.proxyRuns(tool.Kind) {
		mend = "Remove it, or give the operation's tool run: proxy."
	}
	native := p.Model.Tools[tool.Kind]
	if native == nil {
		p.unsupported("tools", "does not have the tool %s. %s", tool.Kind, mend).tool = tool.Kind
		return
	}
	if hasFunctions && !p.Model.BuiltinsWithFunctions {
		p.unsupported("tools", "cannot have the built-in tool %s beside a function. %s", tool.Kind, mend).tool = tool.Kind
	}
	if slices.Contains(native.NotAtEfforts, p.effort()) {
		p.unsupported("tools", "cannot have %s at the reasoning effort %s. Raise the effort.", tool.Kind, p.effort()).tool = tool.Kind
	}
	p.fitSettings(&tool, native.Settings, p.Model.ID, mend)

	if site := firstWildcard(tool.Allowed); site != "" {
		r := p.refuseSite(translate.NotSupported, tool.Kind, site,
			"%s cannot allow %s without also allowing %s. Name the sites themselves, or give the operation's tool run: proxy.",
			p.Model.ID, site, site[len(wildcard):])
		r.setting, r.narrowable = translate.SettingAllowed, true
	}
	if firstWildcard(tool.Blocked) != "" {
		var bases []string
		for _, site := range tool.Blocked {
			bases = appendNew(bases, strings.TrimPrefix(site, wildcard))
		}
		tool.Blocked = bases
	}
	p.Call.Builtins = append(p.Call.Builtins, tool)
}

func firstWildcard(sites []string) string {
	for _, site := range sites {
		if strings.HasPrefix(site, wildcard) {
			return site
		}
	}
	return ""
}

func (p *planner) fitProxied(tool translate.Builtin) {
	_, imagesOn := p.Model.ImageTools[tool.Kind]
	switch {
	case !p.proxyRuns(tool.Kind):
		p.refuseTool(translate.NotSupported, tool.Kind, "The proxy does not run %s. Remove it, or enable it under builtin_tools.", tool.Kind)
	case (tool.Kind == translate.ImageGeneration || tool.Kind == translate.ImageEdit) && !imagesOn:
		p.unsupported("tools", "has no price for %s. Give it one under models, in image_tools.", tool.Kind).tool = tool.Kind
	}
	p.fitSettings(&tool, ProxySettings(tool.Kind), "The proxy", "Remove it.")
	if p.asksLocation && tool.Location != nil {
		for _, field := range finerThanCountry(tool.Location) {
			p.unread = append(p.unread, toolPath(translate.SettingLocation)+"."+field)
		}
	}

	name := string(tool.Kind)
	for findFunction(p.Call.Functions, name) != nil {
		name = "provider_" + name
	}
	p.Proxied = append(p.Proxied, Proxied{Builtin: tool, Name: name})
}

// finerThanCountry names the fields of l that the proxy's search has no use for.
func finerThanCountry(l *translate.Location) (fields []string) {
	for _, field := range [][2]string{{"region", l.Region}, {"city", l.City}, {"timezone", l.Timezone}} {
		if field[1] != "" {
			fields = append(fields, field[0])
		}
	}
	return fields
}

// fitSettings leaves out the hints that the runner does not take, and refuses the restrictions.
func (p *planner) fitSettings(tool *translate.Builtin, taken []translate.ToolSetting, runner, mend string) {
	for _, setting := range tool.Settings() {
		switch {
		case slices.Contains(taken, setting):
		case setting.Hint():
			tool.Unset(setting)
			p.unread = append(p.unread, toolPath(setting))
		default:
			p.refuseTool(translate.NotSupported, tool.Kind, "%s does not take %s on %s. %s", runner, setting, tool.Kind, mend).setting = setting
		}
	}
	if tool.MaxUses == 0 && slices.Contains(taken, translate.SettingMaxUses) {
		tool.MaxUses = DefaultUses
	}
}

func (p *planner) hasFunctions() bool { return len(p.Call.Functions)+len(p.Proxied) > 0 }

// wireFormat picks between OpenAI's two APIs.
func (p *planner) wireFormat() translate.Format {
	use := p.Model.Responses
	// Chat completions take functions only if told not to reason, whatever the model's default.
	toldNotToReason := p.Call.Params[translate.ReasoningEffort] != "" && !p.reasons()
	if use != "" && (len(p.Call.Builtins) > 0 || p.req.Format == translate.Responses ||
		use == catalog.ResponsesForReasoningFunctions && p.hasFunctions() && !toldNotToReason) {
		return translate.Responses
	}
	return p.Model.Format
}

// fitFunctions gives the functions a form and names that the provider takes.
func (p *planner) fitFunctions() {
	if p.hasFunctions() && !p.Model.Functions {
		p.unsupported("tools", "does not take functions. Remove them and any tools that the proxy runs.")
	}
	p.Lowering.KeepCustom = p.Model.CustomTools
	p.Lowering.KeepNamespaces = p.Model.Namespaces && p.Call.Format == translate.Responses

	original := p.Call.Functions
	var kept map[string]bool
	for i, f := range original {
		if p.keeps(f) {
			continue
		}
		if kept == nil {
			p.Call.Functions, kept = slices.Clone(original), p.keptNames()
		}
		p.Call.Functions[i] = p.Lowering.Add(f, func(name string) bool { return !kept[name] && p.providerTakes(name) })
	}
}

func (p *planner) keeps(f *translate.Function) bool {
	return !p.Lowering.Changes(f) && p.providerTakes(f.Name)
}

func (p *planner) keptNames() map[string]bool {
	kept := make(map[string]bool)
	for _, f := range p.Call.Functions {
		kept[f.Name] = kept[f.Name] || p.keeps(f)
	}
	for _, tool := range p.Proxied {
		kept[tool.Name] = true
	}
	return kept
}

// providerTakes reports whether a function may have the name in this call.
func (p *planner) providerTakes(name string) bool {
	for i := range p.Call.Builtins {
		if p.Model.Tools[p.Call.Builtins[i].Kind].Name == name {
			return false
		}
	}
	// Gemini wants a letter or an underscore first.
	return p.Call.Format != translate.Gemini || name[0] >= 'A'
}
