package ledger

import (
	"context"
	"time"
)

const (
	unstoredSize     = 8 * mib
	unstoredLifetime = time.Hour
)

// PutUnstored keeps an output that must not reach the store, for a while, in this process's memory.
func (l *Ledger) PutUnstored(caller, id string, output []byte) error {
	now := l.now()
	p := put{Shelf: outputShelf, Key: recordName("blob", caller, id), Value: append([]byte{}, output...), Expires: now.Add(unstoredLifetime).UnixMilli()}
	if recordSize(p.Key, p.Value) > unstoredSize {
		return ErrTooLarge
	}
	return l.shelveUnstored(now, p)
}

// shelveUnstored also drops what has expired.
func (l *Ledger) shelveUnstored(now time.Time, puts ...put) error {
	return l.unstored.db.update(func(tx tables) error {
		l.unstored.shelve(tx, &batch{Now: now.UnixMilli(), Puts: puts})
		return nil
	})
}

// Unstored returns what [Ledger.PutUnstored] kept, or nil.
func (l *Ledger) Unstored(ctx context.Context, caller, id string) []byte {
	found, _ := l.unstored.get(ctx, outputShelf, []string{recordName("blob", caller, id)}, l.now().UnixMilli()) // memory cannot fail
	return found[0]
}
