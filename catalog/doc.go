// Package catalog knows what each model can do and costs, and turns that into
// the cost, the estimate and the ceiling of a call.
//
// Two files are embedded. abilities.json is edited directly; prices.json is
// written by internal/dev/catalogen. The configuration's [Entry] values correct both.
package catalog
