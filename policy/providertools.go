package policy

import (
	"slices"
	"strings"

	"toolgate/catalog"
	"toolgate/translate"
)

// providerBlock returns the key of providerTools that a call to model reads.
func providerBlock(model *catalog.Model) string {
	switch {
	case model.Format == translate.Anthropic:
		return "anthropic"
	case model.Format == translate.Gemini:
		return "google"
	case model.Host == translate.HostCompatible:
		return ""
	default:
		return "openai"
	}
}

// readProviderBlock returns the tools that block asks for. The dialect is
// best-effort, so what the provider does not take is skipped. That happens
// before narrowing, and so never touches what the operation sets.
func (p *planner) readProviderBlock(block *translate.ProviderBlock) []translate.Builtin {
	if block.Fault != nil {
		p.fail(block.Fault)
		return nil
	}
	for _, path := range block.Skipped {
		p.Notes.Name(translate.WarnToolSkipped, path)
	}
	if block.Search == nil {
		return nil
	}
	p.bestEffort = true
	search := *block.Search
	granted := translate.FindBuiltin(p.target.Builtins, translate.WebSearch)
	if native := p.Model.Tools[translate.WebSearch]; native != nil && (granted == nil || granted.Run == translate.RunProvider) {
		for _, setting := range search.Settings() {
			if !slices.Contains(native.Settings, setting) {
				search.Unset(setting)
				p.Notes.Name(translate.WarnToolSkipped, p.searchPath()+"."+camelCase(setting))
			}
		}
	}
	return []translate.Builtin{search}
}

// camelCase spells a setting as providerTools does.
func camelCase(setting translate.ToolSetting) string {
	words := strings.Split(string(setting), "_")
	for i, word := range words[1:] {
		words[i+1] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, "")
}

func (p *planner) searchPath() string {
	return "providerTools." + providerBlock(p.Model) + ".webSearch"
}
