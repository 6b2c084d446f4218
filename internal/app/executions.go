package app

import (
	"context"
	"net/http"
	"slices"
	"time"

	"toolgate/internal/ledger"
	"toolgate/internal/run"
	"toolgate/translate"
	"toolgate/translate/execute"
	"toolgate/translate/span"
)

// A Dry is what a call would send first, and what it could cost.
type Dry = run.Dry

// DryRun plans a routed call and calls nobody.
func (l *Live) DryRun(ctx context.Context, c *Call) (Dry, *translate.Error) {
	return l.runner.DryRun(ctx, &c.Execution)
}

// Accept records a routed call as running, if its policy and its budgets admit it, so that it can be made in the background.
func (l *Live) Accept(ctx context.Context, c *Call) *translate.Error {
	if err := l.runner.Check(ctx, &c.Execution); err != nil {
		return err
	}
	c.accepted = true
	l.NoteRunning(c)
	_ = l.app.ledger.Flush(ctx) // for other replicas and after a crash; without it this process can still be asked
	return nil
}

// NoteRunning records a routed call whose caller learns its id before it has ended.
func (l *Live) NoteRunning(c *Call) { l.putTrace(c, execute.Running, nil, 0) }

// KeepOutput keeps the output of a call that ended with err, for its caller to read later.
func (l *Live) KeepOutput(c *Call, err *translate.Error) {
	w, id := span.BorrowWriter(), c.Result.ExecutionID
	defer w.Return()
	execute.WriteOutcome(w.Object(""), &c.Result, err)
	var failure error
	switch output := w.End().Bytes(); {
	case !c.mayBeGrounded(err):
		failure = l.app.ledger.Put(ledger.Output, c.Scope, id, output, ledger.OutputLifetime)
	case c.accepted: // its caller has not seen it yet
		failure = l.app.ledger.PutUnstored(c.Scope, id, output)
	}
	if failure != nil {
		l.app.Telemetry.Log.Warn().Err(failure).Str("execution_id", id).Msg("the output is not kept")
	}
}

// mayBeGrounded reports whether Google's terms may forbid storing what a call that ended with err
// has written. Gemini names its searches last, so an answer that broke off cannot show that it had none.
func (c *Call) mayBeGrounded(err *translate.Error) bool {
	if err == nil || c.Result.Format != translate.Gemini || len(c.Result.Choice(0).Parts) == 0 {
		return c.Result.Grounded()
	}
	return slices.ContainsFunc(c.Attempts, func(a run.Attempt) bool { return slices.Contains(a.Builtins, translate.WebSearch) })
}

// An Outcome is an execution with its output, if that was kept.
type Outcome struct {
	Execution
	Port   string   `json:"port,omitempty"`
	Output span.Raw `json:"output,omitempty"`
}

// FindExecution returns an execution that caller made.
func (l *Live) FindExecution(ctx context.Context, caller Caller, id string) (*Outcome, *translate.Error) {
	stored, err := l.app.ledger.Trace(ctx, caller.Scope, id)
	if err != nil {
		return nil, run.LedgerError(err)
	}
	outcome := new(Outcome)
	if !l.readExecution(stored, &outcome.Execution) {
		return nil, translate.Errorf(http.StatusNotFound, "execution_not_found", "This caller has made no execution %.100q, or it is no longer kept.", id)
	}
	if outcome.Status == execute.Running {
		return outcome, nil
	}
	outputs, err := l.app.ledger.Get(ctx, ledger.Output, caller.Scope, id)
	if err != nil {
		return nil, run.LedgerError(err)
	}
	if outputs[0] == nil {
		outputs[0] = l.app.ledger.Unstored(ctx, caller.Scope, id)
	}
	if outputs[0] != nil {
		_ = span.Decode(outputs[0], outcome) // a damaged output leaves the trace
	}
	return outcome, nil
}

// readExecution reads a trace. One that still runs after its process has ended has failed.
func (l *Live) readExecution(stored []byte, e *Execution) bool {
	if stored == nil || span.Decode(stored, e) != nil {
		return false
	}
	if e.Status == execute.Running && (time.Now().UnixMilli() > e.Trace.Deadline || l.app.ledger.Outlived(time.UnixMilli(e.Trace.StartedAt))) {
		e.Status, e.Trace.Error = execute.Failed, &TraceError{Status: http.StatusInternalServerError, Code: ledger.CodeOutcomeUnknown}
	}
	return true
}
