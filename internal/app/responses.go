package app

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"toolgate/internal/ledger"
	"toolgate/internal/run"
	"toolgate/translate"
	"toolgate/translate/responses"
)

// warnNotStored is the warning on a response that was to be stored and is not.
const warnNotStored = "response_not_stored"

// Archive returns the responses that are stored for caller.
func (l *Live) Archive(caller Caller) responses.Archive {
	archive := responses.Archive{Keeps: l.ResponseTTL > 0, MaxBytes: l.Limits.Body}
	if l.app == nil {
		return archive
	}
	book, scope := l.app.ledger, caller.Scope
	archive.Find = func(ctx context.Context, ids ...string) ([][]byte, *translate.Error) {
		records, err := book.Get(ctx, ledger.Response, scope, ids...)
		if err != nil {
			return nil, run.LedgerError(err)
		}
		return records, nil
	}
	return archive
}

// KeepResponse stores the response to a call that has succeeded, if it is to be stored.
func (l *Live) KeepResponse(c *Call, x *responses.Exchange) {
	if !x.Stores() {
		return
	}
	why := "Google's terms forbid storing an answer that is grounded in its search"
	if !c.Result.Grounded() && !x.Grounded {
		switch err := l.app.ledger.Put(ledger.Response, c.Scope, responses.ID(&c.Result), x.Record(&c.Result), l.ResponseTTL); {
		case err == nil:
			l.shareResponse()
			return
		case errors.Is(err, ledger.ErrTooLarge):
			why = "The response and its input are too large for the store"
		default:
			why = "The store takes no writes at the moment"
		}
	}
	x.Release()
	c.Result.Warnings = append(slices.Clip(c.Result.Warnings), translate.Warning{
		Code: warnNotStored, Message: why + ", so a later request must send the items in place of their ids.",
	})
}

// shareResponse waits briefly for a shared store, since the caller's next request may go to another replica.
func (l *Live) shareResponse() {
	if l.app.ledger.Shared() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = l.app.ledger.Flush(ctx) // the write stays queued, and this replica can read it meanwhile
	}
}

// DeleteResponse removes a stored response, and returns once it is gone from the store.
func (l *Live) DeleteResponse(ctx context.Context, caller Caller, id string) *translate.Error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if l.app.ledger.Delete(ledger.Response, caller.Scope, id) != nil || l.app.ledger.Flush(ctx) != nil {
		return translate.Errorf(http.StatusServiceUnavailable, "store_unavailable", "The store did not confirm that the response is deleted. Try again shortly.")
	}
	return nil
}
