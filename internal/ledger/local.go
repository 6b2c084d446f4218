package ledger

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"
)

// A database is ordered tables with transactions: a bbolt file, or memory.
type database interface {
	view(func(tables) error) error
	update(func(tables) error) error
	close() error
}

// tables finds a transaction's table by name.
type tables func(name string) table

// A table keeps the slices that it is given. Those it returns last until the transaction ends.
type table interface {
	get(key []byte) []byte
	put(key, value []byte)
	delete(key []byte)
	// from yields the entries from key upwards, and before those below it, downwards.
	from(key []byte) iter.Seq2[[]byte, []byte]
	before(key []byte) iter.Seq2[[]byte, []byte]
}

// A database has these tables, and two for each shelf.
const (
	metaTable    = "meta"
	counterTable = "counters" // by table, a zero byte and field
	holdTable    = "holds"
)

// A localStore is the store of one process, whose own decisions need no second check.
type localStore struct {
	db     database
	bounds bounds
}

func (s *localStore) close() error { return s.db.close() }

func (s *localStore) commit(_ context.Context, b *batch) (result outcome, err error) {
	err = s.db.update(func(tx tables) error {
		// A commit that failed in its last sync has been applied all the same.
		last, this := []byte("batch"), fmt.Appendf(nil, "%s/%d", b.Writer, b.Number)
		meta := tx(metaTable)
		if !bytes.Equal(meta.get(last), this) {
			meta.put(last, this)
			book(tx, b)
			if !b.BooksOnly {
				s.shelve(tx, b)
			}
		}
		if meta.get([]byte(secretKey)) == nil {
			meta.put([]byte(secretKey), []byte(b.Secret))
		}
		result.balances, result.secret = readCounters(tx, balancesTable), string(meta.get([]byte(secretKey)))
		return nil
	})
	return result, err
}

// book applies b to the holds and the counters.
func book(tx tables, b *batch) {
	holds, counters := tx(holdTable), tx(counterTable)
	sums := map[[2]string]int64{}
	add := func(addends []addend) {
		for _, a := range addends {
			sums[[2]string{a.Table, a.Field}] += a.Amount
		}
	}
	take := func(charges []charge, sign int64) {
		for _, c := range charges {
			sums[[2]string{balancesTable, heldField + c.Account}] += sign * c.Amount
		}
	}
	for _, c := range b.Closed {
		holds.delete([]byte(c.ID))
		take(c.Charges, -1)
		add(c.Booked)
	}
	add(b.Added)
	for _, h := range b.Opened {
		encoded, _ := json.Marshal(&h) // plain fields cannot fail
		holds.put([]byte(h.ID), encoded)
		take(h.Charges, 1)
	}
	for name, sum := range sums {
		key := counterKey(name[0], name[1])
		counters.put(key, encodeInt(decodeInt(counters.get(key))+sum))
	}
	for _, field := range b.Retired {
		counters.delete(counterKey(balancesTable, field))
	}
	oldest := spendTable + dateOf(time.UnixMilli(b.Now).Add(-spendLifetime)).String()
	var old [][]byte
	for key := range counters.from([]byte(spendTable)) {
		if string(key) >= oldest {
			break
		}
		old = append(old, bytes.Clone(key))
	}
	for _, key := range old {
		counters.delete(key)
	}
}

func counterKey(table, field string) []byte { return []byte(table + "\x00" + field) }

func encodeInt(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func decodeInt(b []byte) int64 {
	if b == nil {
		return 0
	}
	return int64(binary.BigEndian.Uint64(b))
}

func readCounters(tx tables, name string) map[string]int64 {
	fields, prefix := map[string]int64{}, counterKey(name, "")
	for key, value := range tx(counterTable).from(prefix) {
		field, ok := bytes.CutPrefix(key, prefix)
		if !ok {
			break
		}
		fields[string(field)] = decodeInt(value)
	}
	return fields
}

func (s *localStore) counters(_ context.Context, names []string) (found []map[string]int64, err error) {
	err = s.db.view(func(tx tables) error {
		for _, name := range names {
			found = append(found, readCounters(tx, name))
		}
		return nil
	})
	return found, err
}

func (s *localStore) overdue(_ context.Context, at int64) (holds []hold, err error) {
	err = s.db.view(func(tx tables) error {
		for _, encoded := range tx(holdTable).from(nil) {
			var h hold
			if json.Unmarshal(encoded, &h) != nil {
				return ErrDamaged
			}
			if h.Deadline <= at {
				holds = append(holds, h)
			}
		}
		return nil
	})
	return holds, err
}

// A localShelf keeps records in order of expiry, which is nearly the order of writing.
type localShelf struct {
	records table // by expiry and key
	index   table // from key to expiry
	size    int64
}

func (s shelf) indexTable() string { return string(s) + ".index" }
func (s shelf) sizeKey() []byte    { return []byte("size/" + s) }

func shelfIn(tx tables, s shelf) *localShelf {
	return &localShelf{tx(string(s)), tx(s.indexTable()), decodeInt(tx(metaTable).get(s.sizeKey()))}
}

// find returns a record, its expiry, and its key in records.
func (s *localShelf) find(key string) (value []byte, expires int64, place []byte) {
	expiry := s.index.get([]byte(key))
	if expiry == nil {
		return nil, 0, nil
	}
	place = append(bytes.Clone(expiry), key...)
	return s.records.get(place), decodeInt(expiry), place
}

func (s *localShelf) drop(place, value []byte) {
	s.size -= int64(recordSize(string(place[8:]), value))
	s.records.delete(place)
	s.index.delete(place[8:])
}

// trim drops what has expired, and then more until the shelf is within bound.
func (s *localShelf) trim(now, bound int64) {
	var doomed [][2][]byte
	size := s.size
	for place, value := range s.records.from(nil) {
		if decodeInt(place) > now && size <= bound {
			break
		}
		size -= int64(recordSize(string(place[8:]), value))
		doomed = append(doomed, [2][]byte{place, value})
	}
	for _, record := range doomed {
		s.drop(record[0], record[1])
	}
}

func (s *localShelf) write(p *put, bound int64) {
	size := int64(recordSize(p.Key, p.Value))
	old, _, place := s.find(p.Key)
	switch {
	case p.Guard == "":
	case place == nil && s.size+size > bound, place != nil && !strings.HasPrefix(string(old), p.Guard):
		return
	}
	if place != nil {
		s.drop(place, old)
	}
	if p.Value != nil {
		place = append(encodeInt(p.Expires), p.Key...)
		s.records.put(place, p.Value)
		s.index.put(place[8:], place[:8])
		s.size += size
	}
}

func (s *localStore) shelve(tx tables, b *batch) {
	for name, bound := range s.bounds {
		records := shelfIn(tx, name)
		before := records.size
		records.trim(b.Now, int64(bound))
		for i := range b.Puts {
			if p := &b.Puts[i]; p.Shelf == name {
				records.write(p, int64(bound))
			}
		}
		records.trim(b.Now, int64(bound))
		if records.size != before {
			tx(metaTable).put(name.sizeKey(), encodeInt(records.size))
		}
	}
}

func (s *localStore) get(_ context.Context, name shelf, keys []string, now int64) ([][]byte, error) {
	found := make([][]byte, len(keys))
	return found, s.db.view(func(tx tables) error {
		records := shelfIn(tx, name)
		for i, key := range keys {
			if value, expires, _ := records.find(key); expires > now {
				found[i] = append([]byte{}, value...)
			}
		}
		return nil
	})
}

func (s *localStore) keys(_ context.Context, name shelf, from, to int64, limit int) (keys []string, err error) {
	err = s.db.view(func(tx tables) error {
		for place := range tx(string(name)).before(encodeInt(to + 1)) { // unsigned, so the greatest time has a successor
			if len(keys) >= limit || decodeInt(place) < from {
				break
			}
			keys = append(keys, string(place[8:]))
		}
		return nil
	})
	return keys, err
}
