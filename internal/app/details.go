package app

import (
	"toolgate/internal/tools"
	"toolgate/policy"
	"toolgate/translate"
)

// Details describes the tools that the proxy can run itself.
type Details struct {
	Tools         []ToolDetails `json:"builtin_tools"`
	MaxIterations int           `json:"max_tool_iterations"`
	// Headroom is in tokens. With auto it is the largest that any of the tools calls for.
	Headroom int `json:"tool_headroom_per_iteration"`
}

// ToolDetails describes one of them.
type ToolDetails struct {
	Type     translate.ToolKind      `json:"type"`
	Settings []translate.ToolSetting `json:"settings"`
	// Price is that of one use. An image's is the model's, so it is left out.
	Price *translate.USD `json:"price_usd,omitempty"`
}

// Details returns what the proxy's own tools are.
func (l *Live) Details() Details {
	details := Details{Tools: []ToolDetails{}, MaxIterations: l.Tools.MaxIterations, Headroom: int(l.Tools.Headroom)}
	for _, kind := range translate.ToolKinds {
		if !l.Tools.Offers(kind) {
			continue
		}
		tool := ToolDetails{Type: kind, Settings: policy.ProxySettings(kind)}
		if kind != translate.ImageGeneration && kind != translate.ImageEdit {
			tool.Price = new(l.Tools.Fee(kind))
		}
		details.Tools = append(details.Tools, tool)
		if l.Tools.Headroom == tools.AutoHeadroom {
			details.Headroom = max(details.Headroom, l.Tools.MostTokens(&translate.Builtin{Kind: kind}))
		}
	}
	return details
}
