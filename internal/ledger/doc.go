// Package ledger keeps what outlives a call: spend and budgets, traces,
// idempotency keys, expiring blobs and traffic shapes.
//
// A [Ledger] decides in memory and gathers its writes into batches, which one
// goroutine commits to a store: memory, a bbolt file, or Redis. A call that
// needs its write to be durable waits for the next commit, which it shares
// with every other such call. No other call waits for the store.
//
// The ledger copies what it keeps, so arguments may point into a request's buffer.
package ledger
