// Package telemetry reports on calls without their content: it is given codes,
// names and numbers, and nothing that a caller, a model or a page wrote.
package telemetry

import "time"

// A Call is the record of one execution. Its strings are valid only while it is being reported.
type Call struct {
	ExecutionID, Endpoint string
	// Operation and Key are names from the configuration, or "".
	Operation, Key string
	Stream         bool
	// TraceParent is the caller's traceparent header.
	TraceParent string

	Began time.Time
	Took  time.Duration
	// Status is the HTTP status of the call's outcome, also where a stream had begun with 200.
	Status int
	// Code is that of its error, and Reason that of a refusal by the policy.
	Code, Reason string
	Warnings     []string // codes

	// Attempts are in order. The last one gave the outcome.
	Attempts []Attempt
}

// An Attempt is one try at one model.
type Attempt struct {
	// Provider is a name from the configuration. Model is provider/name, which a
	// caller may have made up unless KnownModel is set.
	Provider, Model string
	KnownModel      bool

	Began             time.Time
	FirstOutput, Took time.Duration
	Code              string

	InputTokens, CachedTokens, OutputTokens int
	CostUSD                                 float64

	Tools []ToolRun
	// Loop says why the proxy's tool loop ended, if there was one.
	Loop string
}

// A ToolRun is one use of a tool that the proxy ran.
type ToolRun struct {
	Tool, Error string
	Took        time.Duration
}
