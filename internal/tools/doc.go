// Package tools runs the proxy's own tools: search, page reading, the clock and images.
//
// A [Box] holds what all calls share. A [Session] is one turn: it knows which
// URLs the model may read, numbers the results, and turns the model's references
// to them into citations. The loop that feeds results back to the model is not here.
package tools
