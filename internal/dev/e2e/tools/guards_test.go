package tools_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"toolgate/internal/dev/fake"
	"toolgate/internal/dev/harness"
)

func TestEachGuardLeavesALastRoundWithoutTheTools(t *testing.T) {
	for outcome, c := range map[string]struct {
		setup
		queries  string
		searches int
	}{
		"max_iterations": {setup{loop: "max_iterations: 2"}, "a b", 2},
		"stalled":        {setup{}, "a a a", 3},
		"max_uses":       {setup{tools: "{type: web_search, run: proxy, max_uses: 2}"}, "a b c", 2},
	} {
		t.Run(outcome, func(t *testing.T) {
			eachWay(t, func(t *testing.T, model string, streamed bool) {
				w := newWorld(t, setup{model: model, tools: c.tools, loop: c.loop})
				for query := range strings.FieldsSeq(c.queries) {
					w.Fake.Queue(calls(search(query)))
				}
				w.Fake.Queue(says("That is all."))
				a := w.ask(streamed, "", user("Search on and on."))
				equal(t, "answer", []string{a.content, a.finish}, []string{"That is all.", "stop"})
				equal(t, "the last round's tools", offered(w.Fake.Last()), nil)
				equal(t, "searches", []int{len(w.visited()), int(a.facts.Get("receipt.tool_calls.web_search").Int())}, []int{c.searches, c.searches})
				equal(t, "outcome", w.loopOutcome(a), outcome)
				equal(t, "warnings", a.warnings, []string{"tool_loop_ended"})
			})
		})
	}
}

func TestCallerIsNeverHandedACallThatItDidNotDeclare(t *testing.T) {
	eachWay(t, func(t *testing.T, model string, streamed bool) {
		w := newWorld(t, setup{model: model, loop: "max_iterations: 2"})
		w.Fake.Queue(calls(call("browse", "url", w.site)), calls(search("a")), calls(search("b")))
		a := w.ask(streamed, "", user("Go."))
		holds(t, "round 2", w.Fake.Requests()[1].Body, "no such function")
		equal(t, "calls", a.calls, nil)
		equal(t, "finish", []string{a.finish, a.facts.Get("finish_reason").Str}, []string{"length", "incomplete"})
		equal(t, "visits", w.visited(), []string{"search a"})
	})
}

func TestUnansweredCallOfTheLastRoundIsNotReplayed(t *testing.T) {
	eachWay(t, func(t *testing.T, model string, streamed bool) {
		w := newWorld(t, setup{model: model, loop: "max_iterations: 1"})
		w.Fake.Queue(calls(search("a")), calls(call("order", "id", "7"), search("unheard")), says("Done."))
		first := w.ask(streamed, function("order"), user("Go."))
		equal(t, "the last round's tools", offered(w.Fake.Last()), []string{"order"})
		w.ask(streamed, function("order"), user("Go."), first.message(), first.result(0, "shipped"))
		lacks(t, "the round after", w.Fake.Last().Body, "unheard")
	})
}

func TestMaxUsesHoldsWithinOneRound(t *testing.T) {
	w := newWorld(t, setup{})
	w.Fake.Queue(calls(search("a"), search("b"), search("c"), search("d"), search("e")), says("Done."))
	a := w.ask(false, "", user("Go."))
	equal(t, "searches", slices.Sorted(slices.Values(w.visited())), []string{"search a", "search b", "search c"})
	equal(t, "tool errors", a.toolErrors(), []string{"max_uses_exceeded", "max_uses_exceeded"})
	billed := w.Fake.Billed()
	equal(t, "fees", millionths(a)-billed.Prompt()-10*billed.Completion(), 30_000)
}

func TestResultsKeepToTheWindow(t *testing.T) {
	const window = 12_000
	w := newWorld(t, setup{local: fmt.Sprintf("context_window: %d, prices: {input: 1, output: 10}", window)})
	w.page("/long", strings.Repeat("<p>Many words about the tides.", 3000))
	w.Fake.Script(func(sent *fake.Request) fake.Reply {
		reply := says("Done.")
		if offered(sent) != nil {
			reply = calls(fetch(w.site+"/long"), search("tides"))
		}
		// The worst tokenizer: a token for each byte of the conversation.
		reply.Usage = &fake.Usage{Input: len(strings.Join(texts(sent.Get("messages.#.content")), "")), Output: 20}
		if asked := reply.Usage.Input + int(sent.Get("max_tokens").Int()+sent.Get("max_completion_tokens").Int()); asked > window {
			t.Errorf("a round asks for %d tokens", asked)
		}
		return reply
	})
	a := w.ask(false, "", user("Read "+w.site+"/long"))
	equal(t, "warnings", a.warnings, []string{"tool_result_truncated", "tool_loop_ended"})
	equal(t, "outcome", w.loopOutcome(a), "context_window")
	holds(t, "the short result", w.Fake.Last().Get("messages.3.content").Str, "Second about tides.")
	if page := len(w.Fake.Last().Get("messages.2.content").Str); page < window*3/4 {
		t.Errorf("the page got %d bytes, although the search left it more", page)
	}
}

func TestModelWithoutAKnownWindowGetsItsResults(t *testing.T) {
	g := harness.Start(t, `operations: {ask: {mode: open, match: ["*"], tools: [{type: get_time, max_uses: 1}]}}`)
	g.Fake.Queue(calls(call("get_time", "timezone", "Asia/Tokyo")), fake.Reply{})
	reply := g.Chat(`{"model":"local/new","messages":[` + user("Time?") + `]}`)
	holds(t, "the answer", reply.Body, "+09:00", "Asia/Tokyo")
}

// The model writes all that it may, and floods the loop with calls whose results outgrow the headroom.
func TestWorstModelStaysWithinTheCeiling(t *testing.T) {
	for flood, outcome := range map[int]string{1: "max_iterations", 30: "max_uses", 100: "ceiling", 400: "ceiling"} {
		w := newWorld(t, setup{tools: "{type: get_time, max_uses: 20}", loop: "max_stalled_iterations: 9, max_iterations: 3",
			local: "context_window: 200000, prices: {input: 10, output: 1}"})
		w.Fake.Script(func(sent *fake.Request) fake.Reply {
			reply := says("Done.")
			if offered(sent) != nil {
				reply = calls(slices.Repeat([]fake.Call{call("get_time", "timezone", "UTC")}, flood)...)
			}
			written := len(sent.Get(`messages.#(role=="assistant")#`).Array()) * 2000
			read := len(strings.Join(texts(sent.Get(`messages.#(role=="tool")#.content`)), ""))
			reply.Usage = &fake.Usage{Input: 1500 + written + read, Output: int(sent.Get("max_tokens").Int() + sent.Get("max_completion_tokens").Int())}
			return reply
		})
		a := w.ask(false, "", user("Time?"))
		equal(t, fmt.Sprint("outcome of ", flood), w.loopOutcome(a), outcome)
	}
}

// This model cannot be forced, and refuses its own thinking once the tools before it have changed.
func TestModelWithBoundThinkingIsForcedByInstructionAndHasItsLastRound(t *testing.T) {
	for _, streamed := range []bool{false, true} {
		w := newWorld(t, setup{model: "anthropic/claude-sonnet-5-5", loop: "max_iterations: 2", operation: "tool_choice: web_search, emulate: true"})
		w.Fake.Queue(calls(search("a")), calls(search("b")), says("That is all."))
		a := w.ask(streamed, "", user("Go."))
		equal(t, "answer", []string{a.content, a.finish}, []string{"That is all.", "stop"})
		holds(t, "the warnings", strings.Join(a.warnings, " "), "emulated", "tool_loop_ended")
		holds(t, "the instruction", w.Fake.Last().Get("system").Raw, "at least once")
	}
}
