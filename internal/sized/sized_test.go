package sized_test

import (
	"testing"

	"toolgate/internal/sized"
)

func TestCacheKeepsTheRecentThatFit(t *testing.T) {
	const size = 2000 // five with their overhead are too many
	c := sized.New[rune, int](10_000)
	for i, key := range "abcddd" { // a replaced value gives its bytes back
		c.Add(key, i, size)
	}
	c.Get('a')
	c.Add('e', 6, size)
	c.Add('f', 7, 2*size) // more than a quarter

	for key, want := range map[rune]bool{'a': true, 'b': false, 'c': true, 'd': true, 'e': true, 'f': false} {
		if _, kept := c.Get(key); kept != want {
			t.Errorf("%c kept: %v", key, kept)
		}
	}
	if got, _ := c.Get('d'); got != 5 {
		t.Errorf("got %d, not the last value", got)
	}
}
