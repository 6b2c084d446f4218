// Package clients runs real client libraries against the built program and the fake provider:
//
//	go test -tags clients ./internal/dev/clients
//
// It needs Node 20 or later with npm, and micromamba. The pinned libraries are
// installed into the user's cache folder on the first run.
package clients
