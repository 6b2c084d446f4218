package policy_test

import (
	"strings"
	"testing"

	"toolgate/policy"
)

func TestCheck(t *testing.T) {
	sited := func(sites string) string { return search(`"max_uses":5,` + sites) }
	fallingBack := func(tools string, fallback grant) grant { return grant{tools: tools, fallbacks: []grant{fallback}} }
	matching := func(op *policy.Operation) { op.Match = []string{"gpt-4o"} }
	const widens = "fallbacks[0].tools[web_search] fallback_widens_sites"
	for _, c := range []struct {
		name string
		op   grant
		want string // a warning ends in ?
	}{
		{"sound", grant{tools: search5 + "," + fetch3 + "," + fn("f"), settings: schemaOut + `,"temperature":1,"tool_choice":"f"`}, ""},
		{"a tool that the model lacks", grant{model: gpt4o, tools: fetch3}, "tools[web_fetch] not_supported_by_model"},
		{"a restriction that it lacks", grant{model: gemini2, tools: search5}, "tools[web_search].max_uses not_supported_by_model"},
		{"a hint that it lacks", grant{tools: sited(`"search_context_size":"low"`)}, "tools[web_search].search_context_size not_supported_by_model"},
		{"no limit", grant{tools: search("")}, "tools[web_search] tool_limit_missing"},
		{"no limit behind a choice", grant{tools: search("") + "," + fn("f"), settings: `"tool_choice":{"type":"allowed_tools","tools":[{"name":"f"}]}`},
			"tools[web_search] tool_limit_missing"},
		{"no limit where there is none", grant{model: gemini2, tools: search("")}, ""},
		{"no limit in an open operation", grant{mode: policy.Open, tools: search("")}, ""},
		{"too high a limit", grant{tools: search(`"max_uses":21`)}, "tools[web_search].max_uses tool_limit_invalid"},
		{"a tool twice", grant{tools: search5 + "," + search5}, "tools[web_search] tool_repeated"},
		{"both lists", grant{tools: sited(allowed("a.com") + "," + blocked("b.com"))}, "tools[web_search].blocked_domains sites_conflict"},
		{"a wildcard", grant{tools: sited(allowed("*.a.com"))}, "tools[web_search].allowed_domains not_supported_by_model"},
		{"that requests may narrow", grant{tools: sited(allowed("*.a.com")), allow: "tools"}, "tools[web_search].allowed_domains not_supported_by_model?"},
		{"a format", grant{settings: objectOut}, "response_format not_supported_by_model"},
		{"an emulated format", grant{settings: objectOut, with: emulating}, ""},
		{"a parameter", grant{model: gpt5, settings: `"temperature":1`}, "temperature not_supported_by_model"},
		{"a range", grant{settings: `"max_tokens":999999`}, "max_output_tokens parameter_adjusted?"},
		{"parallel calls wait for functions", grant{settings: `"parallel_tool_calls":false`}, ""},
		{"all at once", grant{model: gemini2, tools: search("") + "," + fn("f"), settings: schemaOut + `,"tool_choice":"g"`},
			"tool_choice tool_not_allowed; tools[web_search] not_supported_by_model; response_format not_supported_by_model"},
		{"required, of nothing", grant{settings: `"tool_choice":"required"`}, "tool_choice tool_not_allowed"},
		{"required, of a request's", grant{settings: `"tool_choice":"required"`, allow: "functions"}, ""},
		{"too many functions", grant{tools: fns(33)}, "tools too_many_functions"},
		{"too large a schema", grant{tools: fnOfSize(17 << 10)}, "tools function_malformed"},
		{"one name in two namespaces", grant{tools: namespace + "," + fn("find")}, ""},
		{"a city for the proxy", grant{tools: `{"type":"web_search","run":"proxy","max_uses":1,"user_location":{"city":"Leeds"}}`}, "tools[web_search].user_location not_supported_by_model?"},
		{"a tool that the proxy lacks", grant{tools: `{"type":"code_execution","run":"proxy","max_uses":1}`}, "tools[code_execution] not_supported_by_model"},
		{"images without a price", grant{tools: `{"type":"image_generation","run":"proxy","max_uses":1}`}, "tools[image_generation] not_supported_by_model"},
		{"an unknown model and window", grant{model: "local/other", tools: sited(`"run":"proxy"`)}, "model model_not_in_catalog?; model context_window_unknown"},
		{"takes over apps", grant{with: matching}, "match operation_ignores_tools?"},
		{"and listens to them", grant{with: matching, allow: "functions"}, ""},
		{"no model of its own", open.and(func(op *policy.Operation) { op.Targets[0].Model = nil }), ""},

		{"a fallback inherits", fallingBack(fetch3, grant{model: gpt4o}), "fallbacks[0] not_supported_by_model"},
		{"with run: auto", fallingBack(sited(`"run":"auto",`+allowed("a.com")), grant{model: gemini2}), ""},
		{"its own tools are checked", fallingBack(search5, grant{tools: search("")}), "fallbacks[0].tools[web_search] tool_limit_missing"},
		{"narrower sites", fallingBack(sited(allowed("a.com")), grant{tools: sited(allowed("b.a.com"))}), ""},
		{"no sites", fallingBack(sited(allowed("a.com")), grant{model: gemini2, tools: search("")}), widens},
		{"other sites", fallingBack(sited(allowed("a.com")), grant{tools: sited(allowed("b.com"))}), widens},
		{"fewer blocked", fallingBack(sited(blocked("a.com")), grant{tools: sited(blocked("b.a.com"))}), widens},
		{"allowed around blocked", fallingBack(sited(blocked("b.a.com")), grant{tools: sited(allowed("a.com"))}), widens},
		{"allowed beside blocked", fallingBack(sited(blocked("a.com")), grant{tools: sited(allowed("b.com"))}), ""},
		{"fetch for search", fallingBack(sited(allowed("a.com")), grant{tools: fetch3}), "fallbacks[0].tools[web_fetch] fallback_widens_sites"},
	} {
		t.Run(c.name, func(t *testing.T) {
			findings := policy.Check(c.op.build(t))
			var got []string
			for _, f := range findings {
				got = append(got, f.Path+" "+f.Code+map[bool]string{true: "?"}[f.Warning])
			}
			if strings.Join(got, "; ") != c.want {
				t.Errorf("got %+v\nwant %s", findings, c.want)
			}
		})
	}
}

func TestBareHasTheWholeGrant(t *testing.T) {
	op := closed.setting(`"max_tokens":10`).build(t)
	if got, want := describe(policy.Bare(op, &op.Targets[0])), "web_search{uses=5} own() max_tokens=10"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
