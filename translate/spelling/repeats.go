package spelling

import (
	"strings"

	"toolgate/internal/sized"
	"toolgate/translate/span"
)

// An app sends the same tools and the same response format with every request.
// These hold what was read of them, and with that their schemas as fitted to providers.
var (
	toolLists = sized.New[member, *Tools](4 << 20)
	formats   = sized.New[member, *format](2 << 20)
)

// A member is a key of a request and its value, byte for byte.
type member struct{ name, json string }

// readOnce returns what read makes of the next value, which the request calls name. read
// is given copies that it may keep, and says how many bytes it adds to them.
func readOnce[V any](r *Reader, cache *sized.Cache[member, V], name string, read func(string, span.Raw) (V, int)) (value V) {
	if r.Known(func(json string) (hit bool) {
		value, hit = cache.Get(member{name, json})
		return hit
	}) {
		return value
	}
	compact, original := r.Compact()
	name = strings.Clone(name)
	value, bytes := read(name, compact)
	if r.Fault() == nil {
		cache.Add(member{name, string(original)}, value, len(original)+2*len(compact)+bytes)
	}
	return value
}
