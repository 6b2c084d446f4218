package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// lockTimeout lets a report that is reading the file, or a proxy that is closing it, finish.
const lockTimeout = time.Second

const versionKey = "version"

// resolve returns the one path by which all processes know a file, and so its socket.
func resolve(location string) (string, error) {
	target, _ := filepath.EvalSymlinks(location) // empty if there is no file yet
	return filepath.Abs(cmp.Or(target, location))
}

func (l *Ledger) openFile(ctx context.Context, location string) error {
	path, err := resolve(location)
	if err != nil {
		return err
	}
	db := &fileDB{path: path}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return db.explain(err)
	}
	if err := db.open(false); err != nil {
		return err
	}
	l.store = &localStore{db: db, bounds: l.bounds}
	if err := db.prepare(l.bounds); err != nil {
		return err
	}
	if err := l.recover(ctx); err != nil {
		return err
	}
	if path, err = resolve(path); err == nil { // a link may have had no target until now
		err = l.listen(path)
	}
	if err != nil {
		l.warnings = append(l.warnings, fmt.Sprintf("toolgate usage and toolgate suggest cannot read the store while the proxy runs: %v", err))
	}
	return nil
}

// inspectFile reports on a copy in memory, where what a crash left can be booked.
func inspectFile(ctx context.Context, path string, q Query) (*Report, error) {
	l, copied := newLedger(Options{Location: path}), newMemoryDB()
	l.store = &localStore{db: copied, bounds: l.bounds}
	if info, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && (err != nil || info.Size() > 0) {
		db := &fileDB{path: path}
		if err := db.open(true); err != nil {
			return nil, err
		}
		err := db.copyTo(copied, counterTable, holdTable, string(shapeShelf), shapeShelf.indexTable())
		if err := cmp.Or(err, db.close()); err != nil {
			return nil, err
		}
	}
	if err := l.recover(ctx); err != nil {
		return nil, fmt.Errorf("the store %s %w", path, err)
	}
	return l.report(ctx, q, nil)
}

// A fileDB is a bbolt file. Its errors name the file and the cause.
type fileDB struct {
	path  string
	bolt  *bolt.DB
	blank bool // it has no tables yet
}

// open checks, before anything is written, that the file is ours and of our version.
func (db *fileDB) open(readOnly bool) error {
	var file *os.File
	var empty bool
	options := &bolt.Options{
		Timeout: lockTimeout, ReadOnly: readOnly, FreelistType: bolt.FreelistMapType,
		OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
			if file, err = os.OpenFile(name, flag, mode); err == nil {
				info, err := file.Stat()
				empty = err == nil && info.Size() == 0
			}
			return file, err
		},
	}
	err := db.guard(func() (err error) {
		if db.bolt, err = bolt.Open(db.path, 0o600, options); err == nil {
			return db.bolt.View(func(tx *bolt.Tx) error { return db.check(tx, file) })
		}
		if _, fromSystem := errors.AsType[syscall.Errno](err); !fromSystem && !errors.Is(err, bolterrors.ErrTimeout) {
			return fmt.Errorf("%w (%w)", ErrDamaged, err)
		}
		return err
	})
	switch {
	case err == nil:
	case db.bolt != nil:
		_ = db.bolt.Close() // err says more
	case empty && errors.Is(err, ErrDiskFull):
		_ = os.Truncate(db.path, 0) // half a header would look like damage
	case file != nil:
		_ = file.Close() // still open if bbolt panicked
	}
	return err
}

func (db *fileDB) check(tx *bolt.Tx, file *os.File) error {
	if info, err := file.Stat(); err != nil || info.Size() < tx.Size() {
		return cmp.Or(err, fmt.Errorf("%w (it is cut short)", ErrDamaged))
	}
	if first, _ := tx.Cursor().First(); first == nil {
		db.blank = true
		return nil
	}
	meta := tx.Bucket([]byte(metaTable))
	if meta == nil {
		return ErrDamaged
	}
	return checkVersion(decodeInt(meta.Get([]byte(versionKey))))
}

func checkVersion(version int64) error {
	switch {
	case version > formatVersion:
		return fmt.Errorf("%w: its format is version %d, and this one reads %d", ErrNewer, version, formatVersion)
	case version < 1:
		return ErrDamaged
	}
	return nil
}

// prepare gives a blank file its tables.
func (db *fileDB) prepare(shelves bounds) error {
	if !db.blank {
		return nil
	}
	names := []string{metaTable, counterTable, holdTable}
	for s := range shelves {
		names = append(names, string(s), s.indexTable())
	}
	return db.guard(func() error {
		return db.bolt.Update(func(tx *bolt.Tx) error {
			for _, name := range names {
				if _, err := tx.CreateBucket([]byte(name)); err != nil {
					return err
				}
			}
			return tx.Bucket([]byte(metaTable)).Put([]byte(versionKey), encodeInt(formatVersion))
		})
	})
}

func (db *fileDB) copyTo(memory *memoryDB, names ...string) error {
	if db.blank {
		return nil
	}
	return db.view(func(source tables) error {
		return memory.update(func(target tables) error {
			for _, name := range names {
				for key, value := range source(name).from(nil) {
					target(name).put(bytes.Clone(key), bytes.Clone(value))
				}
			}
			return nil
		})
	})
}

// guard runs work on the file. bbolt panics, or faults, where it meets a damaged page.
func (db *fileDB) guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = ErrDamaged
		}
		err = db.explain(err)
	}()
	return work()
}

func (db *fileDB) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("the store %s %w: give each proxy its own file, or let them share a Redis", db.path, ErrLocked)
	case errors.Is(err, ErrDamaged):
		return fmt.Errorf("the store %s %w: restore it from a backup, or move it away to start afresh", db.path, err)
	case errors.Is(err, ErrNewer):
		return fmt.Errorf("the store %s %w", db.path, err)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("the store %s %w: %w", db.path, ErrDiskFull, err)
	case errors.Is(err, syscall.EROFS), errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("the store %s %w: %w", db.path, ErrReadOnly, err)
	}
	return fmt.Errorf("the store %s failed: %w", db.path, err)
}

func (db *fileDB) view(read func(tables) error) error    { return db.transact(db.bolt.View, read) }
func (db *fileDB) update(write func(tables) error) error { return db.transact(db.bolt.Update, write) }
func (db *fileDB) close() error                          { return db.explain(db.bolt.Close()) }

func (db *fileDB) transact(run func(func(*bolt.Tx) error) error, work func(tables) error) error {
	return db.guard(func() error {
		return run(func(tx *bolt.Tx) error {
			var failure error
			err := work(func(name string) table {
				bucket := tx.Bucket([]byte(name))
				if name == holdTable {
					bucket.FillPercent = 1 // its keys only rise
				}
				return fileTable{bucket, &failure}
			})
			return cmp.Or(failure, err)
		})
	})
}

// A fileTable notes its first failure, which rolls the transaction back.
type fileTable struct {
	bucket  *bolt.Bucket
	failure *error
}

func (t fileTable) get(key []byte) []byte { return t.bucket.Get(key) }
func (t fileTable) put(key, value []byte) { *t.failure = cmp.Or(*t.failure, t.bucket.Put(key, value)) }
func (t fileTable) delete(key []byte)     { *t.failure = cmp.Or(*t.failure, t.bucket.Delete(key)) }

func (t fileTable) from(start []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		c := t.bucket.Cursor()
		for key, value := c.Seek(start); key != nil && yield(key, value); {
			key, value = c.Next()
		}
	}
}

func (t fileTable) before(end []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		c := t.bucket.Cursor()
		step := c.Prev
		if key, _ := c.Seek(end); key == nil {
			step = c.Last
		}
		for key, value := step(); key != nil && yield(key, value); {
			key, value = c.Prev()
		}
	}
}
