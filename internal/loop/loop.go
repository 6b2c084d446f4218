// Package loop runs the proxy's own tools within one turn: it shows them to the
// model as functions, answers the model's calls, and asks again until the model
// is done or a guard says so.
package loop

import (
	"context"
	"slices"
	"sync"
	"time"

	"toolgate/internal/tools"
	"toolgate/translate"
	"toolgate/translate/span"
)

// A Tool is a built-in tool that the model knows as the function Name.
type Tool struct {
	translate.Builtin
	Name string
	Fee  translate.USD
}

// A Model is the conversation that a loop drives.
type Model interface {
	// Respond gets the model's next response, with these functions on offer beside
	// the caller's, and returns its calls of them.
	Respond(functions []*translate.Function) ([]*translate.Part, *translate.Error)
	// Answer gives the results of those calls, and reports whether the turn goes
	// on. It does not if the response also had calls for the caller to run.
	Answer(results []Result) bool
	// Room returns how many more tokens the model's window has for results.
	Room() int
}

// A Result is the outcome of one call.
type Result struct {
	tools.Result
	Call *translate.Part
	Fee  translate.USD
	Took time.Duration
}

// Outcome says why a loop ended.
type Outcome string

// The outcomes. After the last three the model has a round without the tools.
const (
	Answered      Outcome = "answered"
	HandedOver    Outcome = "caller_functions"
	Failed        Outcome = "error"
	MaxIterations Outcome = "max_iterations"
	Stalled       Outcome = "stalled"
	UsedUp        Outcome = "max_uses"
)

// Guarded reports whether a guard ended the loop.
func (o Outcome) Guarded() bool { return o == MaxIterations || o == Stalled || o == UsedUp }

// A Loop is the tools' side of one turn.
type Loop struct {
	*tools.Session

	box    *tools.Box
	tools  []Tool
	rounds int             // the most that have the tools
	uses   []int           // by tool
	made   map[string]bool // each call so far, by name and arguments
}

// New returns a loop that asks the model at most rounds times, which is what the ceiling allows for.
func New(box *tools.Box, session *tools.Session, offered []Tool, rounds int) *Loop {
	return &Loop{Session: session, box: box, tools: offered, rounds: rounds - 1, uses: make([]int, len(offered)), made: make(map[string]bool)}
}

// Owns reports whether the function of that name is one of the loop's.
func (l *Loop) Owns(name string) bool { return l.find(name) >= 0 }

func (l *Loop) find(name string) int {
	return slices.IndexFunc(l.tools, func(tool Tool) bool { return tool.Name == name })
}

// Run drives model to the end of its turn. When a guard ends the loop, the model
// gets a last round without the tools, so that the caller still has an answer.
func (l *Loop) Run(ctx context.Context, model Model) (Outcome, *translate.Error) {
	functions := make([]*translate.Function, len(l.tools))
	for i, tool := range l.tools {
		functions[i] = tools.Function(tool.Kind, tool.Name)
	}
	var guard Outcome
	for round, stalled := 1, 0; guard == ""; round++ {
		calls, err := model.Respond(functions)
		if err != nil {
			return Failed, err
		}
		if len(calls) == 0 {
			return Answered, nil
		}
		if !l.recordNew(calls) {
			stalled++
		}
		// Spent tools stay on offer until the model calls one: taking them away would spoil its prompt cache.
		usedUp := l.usedUp()
		goesOn := model.Answer(l.runAll(ctx, calls, model.Room()))
		switch {
		case ctx.Err() != nil:
			return Failed, translate.Cancelled()
		case !goesOn:
			return HandedOver, nil
		case usedUp:
			guard = UsedUp
		case round >= l.rounds:
			guard = MaxIterations
		case stalled > 0 && stalled >= l.box.MaxStalledIterations:
			guard = Stalled
		}
	}
	if _, err := model.Respond(nil); err != nil {
		return Failed, err
	}
	return guard, nil
}

// recordNew reports whether any of calls is not a repeat of an earlier one.
func (l *Loop) recordNew(calls []*translate.Part) (fresh bool) {
	for _, call := range calls {
		arguments, _ := call.Arguments().Reader().Compact()
		if key := call.Name + string(arguments); !l.made[key] {
			l.made[key], fresh = true, true
		}
	}
	return fresh
}

func (l *Loop) usedUp() bool {
	for i, tool := range l.tools {
		if l.uses[i] < tool.MaxUses {
			return false
		}
	}
	return true
}

// runAll runs one round's calls in parallel. They share room, counting a byte as a token.
func (l *Loop) runAll(ctx context.Context, calls []*translate.Part, room int) []Result {
	results := make([]Result, len(calls))
	var running sync.WaitGroup
	for i, call := range calls {
		index := l.find(call.Name)
		tool, result := &l.tools[index], &results[i]
		result.Call = call
		if l.uses[index] == tool.MaxUses {
			result.Result = failure(tool, "max_uses_exceeded", "this tool has no uses left. Answer with what you have.")
			continue
		}
		l.uses[index]++
		running.Go(func() { l.runOne(ctx, tool, result, room/len(calls)) })
	}
	running.Wait()
	return results
}

func (l *Loop) runOne(ctx context.Context, tool *Tool, result *Result, room int) {
	began := time.Now()
	defer func() {
		if recover() != nil { // on its own goroutine, a panic would take the process
			result.Result = failure(tool, "unavailable", "the tool failed.")
		}
		if result.Took = time.Since(began); result.Billable {
			result.Fee = tool.Fee
		}
	}()
	result.Result = l.Session.Run(ctx, &tool.Builtin, result.Call.Text.Unquote(), room)
}

func failure(tool *Tool, code, text string) tools.Result {
	return tools.Result{Text: "Error: " + text, Use: translate.ToolUse{Kind: tool.Kind, Error: code}}
}

// Message returns the result as the model is given it.
func (r *Result) Message() translate.Message {
	return translate.Message{Role: translate.Tool, CallID: r.Call.ID, Name: r.Call.Name, Items: []translate.Item{{Text: span.Quote(r.Text)}}}
}
