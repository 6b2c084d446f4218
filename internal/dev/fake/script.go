package fake

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A prompt is what the default model understands of a request, in any format.
type prompt struct {
	text    string    // the user's last message
	called  []string  // the functions called since
	results []string  // and their results
	resumed bool      // the turn was paused
	pending []ToolRun // built-in tools asked for earlier and not yet run

	functions []function
	builtins  []Tool
	sites     []string
	choice    string   // "none", "required", or anything else for auto
	only      []string // the tools that the choice allows; empty for all
	serial    bool     // no parallel calls

	json      bool
	schema    gjson.Result
	maxTokens int
	reasons   bool
	summary   bool // the reasoning is shown
}

type function struct {
	name   string
	schema gjson.Result
	custom bool // takes text in place of JSON
}

func (p *prompt) userSays(text string) { p.text, p.called, p.results = text, nil, nil }

func (p *prompt) allows(tool string) bool {
	return p.choice != "none" && (len(p.only) == 0 || slices.Contains(p.only, tool))
}

func (p *prompt) custom(name string) bool {
	return slices.ContainsFunc(p.functions, func(f function) bool { return f.custom && f.name == name })
}

// complete fills in what the test left open.
func (p *prompt) complete(reply *Reply, input int) {
	if reply.Thinking+reply.Preamble+reply.Text == "" && len(reply.Tools)+len(reply.Calls) == 0 {
		reply.Tools, reply.Calls = p.toolRuns(), p.calls()
		if len(reply.Calls) == 0 {
			reply.Text = p.answer(len(reply.Tools)+len(p.pending) > 0)
		}
	}
	reply.Tools = slices.Concat(p.pending, reply.Tools)
	if p.reasons && reply.Thinking == "" {
		reply.Thinking = "Let me think."
	} else if reply.Thinking != "" {
		p.summary = true
	}
	if reply.Usage == nil {
		p.meter(reply, input)
	}
}

var urlPattern = regexp.MustCompile(`https?://[^\s"<>]*[^\s"<>.,?)]`)

func (p *prompt) url() string {
	return cmp.Or(urlPattern.FindString(p.text), "https://"+p.site()+"/page")
}

func (p *prompt) site() string {
	if len(p.sites) > 0 {
		return p.sites[0]
	}
	return "example.com"
}

func (p *prompt) toolRuns() []ToolRun {
	if p.resumed || len(p.results) > 0 {
		return nil
	}
	var runs []ToolRun
	for _, tool := range p.builtins {
		if p.allows(string(tool)) {
			runs = append(runs, p.run(tool))
		}
	}
	return runs
}

func (p *prompt) run(tool Tool) ToolRun {
	switch tool {
	case Search:
		return ToolRun{Tool: tool, Input: cmp.Or(clip(p.text, 80), "news"), Sources: []Source{
			{"https://" + p.site() + "/first", "First result", "Київ is sunny today."},
			{"https://" + p.site() + "/second", "Second result", "Rain is due tomorrow."},
		}}
	case Fetch:
		return ToolRun{Tool: tool, Input: p.url(), Sources: []Source{{p.url(), "Fetched page", "Київ is sunny today."}}}
	}
	return ToolRun{Tool: tool, Input: "print(6 * 7)", Output: "42\n"}
}

func (p *prompt) calls() []Call {
	var offered, wanted []function
	for _, f := range p.functions {
		if !p.allows(f.name) {
			continue
		}
		offered = append(offered, f)
		if strings.Contains(p.text, f.name) && !slices.Contains(p.called, f.name) {
			wanted = append(wanted, f)
		}
	}
	if len(wanted) == 0 && (len(p.results) == 0 || p.choice == "required") {
		wanted = offered
	}
	if len(wanted) == 0 {
		return nil
	}
	if p.serial || !strings.Contains(strings.ToLower(p.text), "parallel") {
		wanted = wanted[:1]
	} else if len(wanted) == 1 {
		wanted = []function{wanted[0], wanted[0]}
	}
	var calls []Call
	for _, f := range wanted {
		arguments := "example"
		if !f.custom {
			arguments = string(p.example(f.schema))
		}
		calls = append(calls, Call{Name: f.name, Arguments: arguments})
	}
	return calls
}

func (p *prompt) answer(usedTools bool) string {
	text := "You said: " + clip(p.text, 200)
	if len(p.results) > 0 {
		text = "The results are: " + strings.Join(p.results, "; ")
	} else if usedTools {
		text = "Київ is sunny today." // not ASCII, so that offsets in bytes and in characters differ
	}
	if p.schema.IsObject() {
		return string(p.example(p.schema))
	} else if p.json {
		return string(jsonf(`{"answer":%s}`, text))
	}
	return text
}

// meter cuts the reply to the output limit and counts its usage.
func (p *prompt) meter(reply *Reply, input int) {
	usage := Usage{Input: input}
	left := cmp.Or(p.maxTokens, 1<<28)
	spend := func(text *string, counter *int) {
		if tokens(*text) > left {
			*text, reply.Stop = clip(*text, left*bytesPerToken), Length
		}
		*counter += tokens(*text)
		left -= tokens(*text)
	}
	spend(&reply.Thinking, &usage.Reasoning)
	spend(&reply.Preamble, &usage.Output)
	spend(&reply.Text, &usage.Output)
	var calls []Call
	for _, call := range reply.Calls {
		if left == 0 {
			reply.Stop = Length
			break
		}
		spend(&call.Arguments, &usage.Output)
		calls = append(calls, call)
	}
	for _, run := range reply.Tools {
		if !run.succeeded() {
			continue
		}
		usage.ToolInput += 100
		switch run.Tool {
		case Search:
			usage.Searches++
		case Fetch:
			usage.Fetches++
		}
	}
	reply.Calls, reply.Usage = calls, &usage
}

const bytesPerToken = 4

func tokens(text string) int { return (len(text) + bytesPerToken - 1) / bytesPerToken }

// clip returns the whole characters in the first n bytes.
func clip(text string, n int) string { return strings.ToValidUTF8(text[:min(n, len(text))], "") }

// inputTokens counts the strings of a request. Media and opaque state count as a little, whatever their size.
func inputTokens(v gjson.Result) int {
	if v.Type != gjson.JSON {
		return tokens(v.Str)
	}
	total := 0
	for key, value := range v.ForEach {
		opaque := oneOf(key.Str, "data signature thoughtSignature encrypted_content encrypted_index")
		if value.Type == gjson.String && (opaque || strings.HasPrefix(value.Str, "data:")) {
			total += min(tokens(value.Str), 50)
		} else {
			total += inputTokens(value)
		}
	}
	return total
}
