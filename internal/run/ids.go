package run

import (
	"crypto/rand"
	"strconv"
	"strings"

	"toolgate/translate"
)

// The id of a call with round state is statefulPrefix, the random key of its
// turn, and a number. It shows that there is state to look for, so no other id
// costs a look-up, and one whose state is gone earns a warning.
const (
	statefulPrefix = "call_tg"
	turnKeyLength  = 26 // of rand.Text, which holds 130 bits
)

// turnKey returns the key of the state that a call's id points to, or "".
func turnKey(id string) string {
	if rest, ok := strings.CutPrefix(id, statefulPrefix); ok && len(rest) > turnKeyLength {
		return rest[:turnKeyLength]
	}
	return ""
}

// callIDs gives the function calls of one turn their ids.
type callIDs struct {
	// key is set once some call has state.
	key  string
	next int
	seen map[string]bool
}

// assign returns the id that the caller gets for a call. That is the provider's
// own where it can be. A provider that gave another will want it back, which is state too.
func (c *callIDs) assign(wireID string, stateful bool) string {
	if !stateful && wireID == "" {
		return "call_" + rand.Text()
	}
	if !stateful && translate.ValidCallID(wireID) && !c.seen[wireID] && turnKey(wireID) == "" {
		put(&c.seen, strings.Clone(wireID), true)
		return wireID
	}
	if c.key == "" {
		c.key = rand.Text()[:turnKeyLength]
	}
	c.next++
	return statefulPrefix + c.key + strconv.FormatInt(int64(c.next), 36)
}
