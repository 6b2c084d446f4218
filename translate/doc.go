// Package translate holds the neutral forms that every wire format translates
// to and from: a caller's [Request], the [Call] that the policy makes of it, the
// [Event]s of an answer, and the [Answer] that gathers them.
//
// The packages below it each speak one wire format and know no other. Nothing
// here does I/O.
package translate
