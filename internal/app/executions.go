package app

import (
	"context"
	"net/http"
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

// Accept records a routed call as running, if the policy admits it, so that it can be made in the background.
func (l *Live) Accept(ctx context.Context, c *Call) *translate.Error {
	if _, err := l.DryRun(ctx, c); err != nil {
		return err
	}
	l.putTrace(c, execute.Running, nil, 0)
	if l.app.ledger.Shared() {
		_ = l.app.ledger.Flush(ctx) // so that any replica can be asked; without it this one still can
	}
	return nil
}

// KeepOutput keeps the output of a call that ended with err, for its caller to read later.
func (l *Live) KeepOutput(c *Call, err *translate.Error) {
	if c.Result.Grounded() {
		return
	}
	w := &c.trace
	w.Reset()
	execute.WriteOutcome(w.Object(""), &c.Result, err)
	if err := l.app.ledger.Put(ledger.Output, c.Scope, c.Result.ExecutionID, w.End().Bytes(), ledger.OutputLifetime); err != nil {
		l.app.Telemetry.Log.Warn().Err(err).Str("execution_id", c.Result.ExecutionID).Msg("the output is not kept")
	}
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
	outputs, err := l.app.ledger.Get(ctx, ledger.Output, caller.Scope, id)
	if err != nil {
		return nil, run.LedgerError(err)
	}
	outcome := new(Outcome)
	if !readExecution(stored, &outcome.Execution) {
		return nil, translate.Errorf(http.StatusNotFound, "execution_not_found", "This caller has made no execution %.100q, or it is no longer kept.", id)
	}
	if outputs[0] != nil && outcome.Status != execute.Running {
		_ = span.Decode(outputs[0], outcome) // a damaged output leaves the trace
	}
	return outcome, nil
}

func readExecution(stored []byte, e *Execution) bool {
	if stored == nil || span.Decode(stored, e) != nil {
		return false
	}
	if e.Status == execute.Running && time.Now().UnixMilli() > e.Trace.Deadline { // its process died
		e.Status, e.Trace.Error = execute.Failed, &TraceError{Status: http.StatusInternalServerError, Code: ledger.CodeOutcomeUnknown}
	}
	return true
}
