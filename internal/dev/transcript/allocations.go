package transcript

import (
	"testing"

	"toolgate/internal/dev/allocations"
	"toolgate/translate"
)

// WholeAllocates fails if making a decoder and reading an unstreamed body with it allocates more than most times.
func WholeAllocates(t *testing.T, most int, newDecoder Maker, body string) {
	t.Helper()
	data := []byte(body)
	allocates(t, "a whole answer", most+allocations.OnARM(8), func() error { return newDecoder(discard).Whole(data) })
}

// DeltaAllocates fails if the last of a stream's chunks allocates more than most times when it is repeated.
func DeltaAllocates(t *testing.T, most int, newDecoder Maker, chunks ...string) {
	t.Helper()
	decoder := newDecoder(discard)
	var data []byte
	for _, chunk := range chunks {
		data = []byte(chunk)
		if err := decoder.Chunk(data); err != nil {
			t.Fatal(err)
		}
	}
	allocates(t, "a delta", most+allocations.OnARM(3), func() error { return decoder.Chunk(data) })
}

func discard(translate.Event) {}

func allocates(t *testing.T, what string, most int, read func() error) {
	t.Helper()
	allocations.AtMost(t, what, most, func() {
		if err := read(); err != nil {
			t.Fatal(err)
		}
	})
}
