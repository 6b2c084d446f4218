package ledger

import (
	"bytes"
	"iter"
	"sync"

	"github.com/google/btree"
)

// A memoryDB needs no rollback, since its writes cannot fail.
type memoryDB struct {
	mu     sync.Mutex
	tables map[string]memoryTable
}

func newMemoryDB() *memoryDB { return &memoryDB{tables: map[string]memoryTable{}} }

func (db *memoryDB) view(read func(tables) error) error { return db.update(read) }

func (db *memoryDB) update(write func(tables) error) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	return write(db.tableLocked)
}

func (db *memoryDB) close() error { return nil }

func (db *memoryDB) tableLocked(name string) table {
	t, ok := db.tables[name]
	if !ok {
		t.tree = btree.NewG(16, func(a, b entry) bool { return bytes.Compare(a.key, b.key) < 0 })
		db.tables[name] = t
	}
	return t
}

type entry struct{ key, value []byte }

type memoryTable struct{ tree *btree.BTreeG[entry] }

func (t memoryTable) get(key []byte) []byte {
	e, _ := t.tree.Get(entry{key: key})
	return e.value
}

func (t memoryTable) put(key, value []byte) { t.tree.ReplaceOrInsert(entry{key, value}) }
func (t memoryTable) delete(key []byte)     { t.tree.Delete(entry{key: key}) }

func (t memoryTable) from(key []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		t.tree.AscendGreaterOrEqual(entry{key: key}, func(e entry) bool { return yield(e.key, e.value) })
	}
}

func (t memoryTable) before(key []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		t.tree.DescendLessOrEqual(entry{key: key}, func(e entry) bool { return bytes.Equal(e.key, key) || yield(e.key, e.value) })
	}
}
