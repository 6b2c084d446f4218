// Package sized is an LRU cache bounded by the bytes that it holds.
package sized

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// overhead is about what an entry costs beside its key and value.
const overhead = 160

// A Cache is safe for concurrent use. Keys are hashed with a random seed and
// compared in full, so a caller cannot aim at another's entry.
type Cache[K comparable, V any] struct {
	limit int

	mu      sync.Mutex
	entries *simplelru.LRU[K, entry[V]]
	bytes   int
}

type entry[V any] struct {
	value V
	bytes int
}

// New returns a cache that holds about limit bytes.
func New[K comparable, V any](limit int) *Cache[K, V] {
	c := &Cache[K, V]{limit: limit}
	// It fails only for a size below 1.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, e entry[V]) { c.bytes -= e.bytes })
	return c
}

// Get returns the value for key.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries.Get(key)
	return e.value, ok
}

// Add keeps value, which with its key takes so many bytes. One that would push
// out more than a quarter of the cache is not kept.
func (c *Cache[K, V]) Add(key K, value V, bytes int) {
	if bytes += overhead; bytes > c.limit/4 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, entry[V]{value, bytes})
	for c.bytes += bytes; c.bytes > c.limit; {
		c.entries.RemoveOldest()
	}
}
