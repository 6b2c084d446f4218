package policy

import (
	"cmp"
	"slices"

	"toolgate/catalog"
	"toolgate/translate"
)

// ListsTools reports whether req says which built-in tools a call to model is to have, be it none.
func ListsTools(req *translate.Request, model *catalog.Model) bool {
	return req.Has(translate.KeyTools) || req.ProviderTools[providerBlock(model)] != nil
}

// Asked returns the built-in tools that op takes for an accepted request, before they are fitted to the model.
func Asked(op *Operation, target *Target, req *translate.Request) []translate.Builtin {
	if len(req.Tools.Builtins)+len(req.ProviderTools)+len(target.Builtins) == 0 {
		return nil
	}
	if op.Mode == Observe {
		op, target = bareOpen(op), &Target{Model: target.Model}
	}
	p := newPlanner(new(Plan), op, target, req)
	p.mergeBuiltins()
	return p.Call.Builtins
}

// mergeBuiltins replaces the operation's built-in tools with those that the request lists.
func (p *planner) mergeBuiltins() {
	asked := p.req.Tools.Builtins
	if block := p.req.ProviderTools[providerBlock(p.Model)]; block != nil {
		asked = append(slices.Clip(asked), p.readProviderBlock(block)...)
	}
	if !p.open() && !p.op.Overrides.Tools {
		if len(asked) > 0 {
			p.refuseTool(translate.ToolNotAllowed, asked[0].Kind,
				"Operation %q does not take built-in tools from requests. Remove %s, or set input_overrides.tools.", p.op.Name, asked[0].Kind)
		}
		return
	}
	if !p.op.ToolsOnRequest && !ListsTools(p.req, p.Model) {
		return
	}
	p.Call.Builtins = p.Call.Builtins[:0]
	for _, tool := range asked {
		granted := translate.FindBuiltin(p.target.Builtins, tool.Kind)
		switch {
		case p.Call.Builtin(tool.Kind) != nil:
			p.refuseTool(translate.ToolNotAllowed, tool.Kind, "The request lists %s twice. List it once.", tool.Kind)
		case tool.Run != "":
			p.refuseTool(translate.ToolNotAllowed, tool.Kind, "A request cannot say who runs %s. Remove run.", tool.Kind)
		case p.open():
			bare := translate.Builtin{Kind: tool.Kind, Run: translate.RunProvider}
			if granted != nil {
				bare.Run = granted.Run
			}
			p.Call.Builtins = append(p.Call.Builtins, p.narrow(bare, tool))
		case granted == nil:
			p.refuseTool(translate.ToolNotAllowed, tool.Kind, "Operation %q does not have the tool %s. Remove it from the request.", p.op.Name, tool.Kind)
		default:
			p.Call.Builtins = append(p.Call.Builtins, p.narrow(*granted, tool))
		}
	}
}

// limitUses shares the request's max_tool_calls among the built-in tools. It raises no limit.
func (p *planner) limitUses() {
	tools, left := p.Call.Builtins, p.req.MaxToolCalls
	unlimited := slices.ContainsFunc(tools, func(tool translate.Builtin) bool { return tool.MaxUses == 0 })
	if !p.req.Has(translate.KeyToolLimit) || !unlimited && p.Call.TotalUses() <= left {
		return
	}
	p.Call.Builtins = tools[:min(len(tools), left)] // a tool with no share is not offered
	for i := range p.Call.Builtins {
		tool, sharing := &tools[i], len(p.Call.Builtins)-i
		share := (left + sharing - 1) / sharing
		if tool.MaxUses == 0 && !p.open() {
			tool.MaxUses = DefaultUses
		}
		tool.MaxUses = min(share, cmp.Or(tool.MaxUses, share))
		left -= tool.MaxUses
	}
}

func (p *planner) refuseTool(reason string, kind translate.ToolKind, format string, args ...any) *refusal {
	r := p.refuse("tools", translate.Details{Reason: reason}, format, args...)
	r.tool = kind
	return r
}

// narrow returns the granted tool with what the request takes away from it.
func (p *planner) narrow(tool, asked translate.Builtin) translate.Builtin {
	if tool.Run == translate.RunAuto && tool.MaxUses == 0 && asked.MaxUses > 0 && !p.open() {
		tool.MaxUses = DefaultUses // a limit hands the tool to the proxy, where this is the operation's
	}
	tool.MaxUses = p.narrowLimit(tool.Kind, translate.SettingMaxUses, tool.MaxUses, asked.MaxUses)
	tool.MaxContentTokens = p.narrowLimit(tool.Kind, translate.SettingMaxContentTokens, tool.MaxContentTokens, asked.MaxContentTokens)
	p.narrowSites(&tool, p.canonical(tool.Kind, asked.Allowed), p.canonical(tool.Kind, asked.Blocked))

	if asked.ContextSize != "" {
		most := tool.ContextSize
		if most == "" && !p.open() {
			most = "medium" // OpenAI's default
		}
		tool.ContextSize = asked.ContextSize
		if most != "" && slices.Index(translate.ContextSizes, asked.ContextSize) > slices.Index(translate.ContextSizes, most) {
			tool.ContextSize, p.sizeLowered = most, true
		}
	}
	if asked.Location != nil {
		tool.Location, p.asksLocation = asked.Location, true
	}
	tool.Cache = cmp.Or(asked.Cache, tool.Cache)
	tool.Offline = tool.Offline || asked.Offline
	return tool
}

func toolPath(setting translate.ToolSetting) string { return "tools[]." + string(setting) }

func (p *planner) narrowLimit(kind translate.ToolKind, setting translate.ToolSetting, granted, asked int) int {
	if granted > 0 && asked > granted {
		p.refuseTool(translate.MaxUsesExceeded, kind, "%s of %s is %d, but operation %q allows at most %d. Lower it or leave it out.",
			setting, kind, asked, p.op.Name, granted).Details.Limit = granted
	}
	return cmp.Or(asked, granted)
}

func (p *planner) canonical(kind translate.ToolKind, sites []string) []string {
	var canonical []string
	for _, site := range sites {
		name, err := CanonicalSite(site)
		if err != nil {
			p.refuseSite(translate.ToolNotAllowed, kind, site, "The site %.260q of %s %v.", site, kind, err)
			return nil
		}
		canonical = appendNew(canonical, name)
	}
	return canonical
}

func appendNew(sites []string, more ...string) []string {
	for _, site := range more {
		if !slices.Contains(sites, site) {
			sites = append(sites, site)
		}
	}
	return sites
}

func (p *planner) refuseSite(reason string, kind translate.ToolKind, site, format string, args ...any) *refusal {
	r := p.refuse("tools", translate.Details{Reason: reason, Domain: site}, format, args...)
	r.tool = kind
	return r
}

func (p *planner) narrowSites(tool *translate.Builtin, allowed, blocked []string) {
	for _, site := range allowed {
		if len(tool.Allowed) > 0 && !WithinAny(site, tool.Allowed) {
			p.refuseSite(translate.DomainNotAllowed, tool.Kind, site,
				"%s is outside the sites that operation %q allows for %s. Remove it from allowed_domains.", site, p.op.Name, tool.Kind)
			return
		}
	}
	if len(allowed) > 0 {
		tool.Allowed = allowed
	}
	tool.Blocked = appendNew(slices.Clip(tool.Blocked), blocked...)
	if len(tool.Allowed) == 0 {
		return
	}

	// A provider takes one list, and beside an allowed list the blocked one either matters or says nothing.
	for _, in := range tool.Allowed {
		for _, out := range tool.Blocked {
			if Overlap(in, out) {
				named := out
				if len(blocked) == 0 {
					named = in
				}
				p.refuseSite(translate.DomainNotAllowed, tool.Kind, named,
					"The allowed site %s and the blocked site %s of %s overlap, and a call can have only one list. Allow sites that avoid the blocked ones.",
					in, out, tool.Kind)
				return
			}
		}
	}
	tool.Blocked = nil
}

// mergeFunctions adds the request's functions after the operation's.
func (p *planner) mergeFunctions() {
	asked, own := p.req.Tools.Functions, p.target.Functions
	if len(asked) == 0 {
		return
	}
	if p.open() {
		own = slices.DeleteFunc(slices.Clone(own), func(f *translate.Function) bool { return findFunction(asked, f.Name) != nil })
	} else if !p.admitFunctions(asked) {
		return
	}
	p.Call.Functions = asked
	if len(own) > 0 {
		p.Call.Functions = slices.Concat(own, asked)
	}
}

func (p *planner) admitFunctions(asked []*translate.Function) bool {
	op, own := p.op, p.target.Functions
	if !op.Overrides.Functions {
		p.refuse("tools", translate.Details{Reason: translate.FunctionsNotAllowed, Tool: asked[0].Name},
			"Operation %q does not take functions from requests. Remove them, or set input_overrides.functions.", op.Name)
		return false
	}
	if total := len(own) + len(asked); total > op.MaxFunctions {
		p.refuse("tools", translate.Details{Reason: translate.FunctionsNotAllowed, Limit: op.MaxFunctions},
			"The call would have %d functions, %d of them the operation's, but %q allows %d. Send fewer, or raise max_functions.",
			total, len(own), op.Name, op.MaxFunctions)
		return false
	}
	for _, f := range asked {
		if findFunction(own, f.Name) != nil {
			p.refuse("tools", translate.Details{Reason: translate.FunctionsNotAllowed, Tool: f.Name},
				"Operation %q already has a function named %s. Rename the request's, or leave it out.", op.Name, f.Name)
			return false
		}
		if size := f.SchemaBytes(); size > op.MaxSchemaBytes {
			p.refuse("tools", translate.Details{Reason: translate.ToolNotAllowed, Tool: f.Name, Limit: op.MaxSchemaBytes},
				"The schema of %s has %d bytes, but operation %q allows %d. Shorten it, or raise max_schema_bytes.", f.Name, size, op.Name, op.MaxSchemaBytes)
			return false
		}
	}
	return true
}

func findFunction(functions []*translate.Function, name string) *translate.Function {
	for _, f := range functions {
		if f.Name == name {
			return f
		}
	}
	return nil
}
