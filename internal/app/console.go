package app

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"

	"toolgate/translate"
)

// IsAdmin reports whether secret is the admin key. Comparing hashes hides its length too.
func (l *Live) IsAdmin(secret []byte) bool {
	given, wanted := sha256.Sum256(secret), sha256.Sum256([]byte(l.AdminKey))
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 && l.AdminKey != ""
}

// ConsoleCaller returns who a call from the console is made as. With a key's
// name, that key's operations, limits and budgets apply.
func (l *Live) ConsoleCaller(keyName string) (Caller, *translate.Error) {
	caller := Caller{Scope: "console"}
	for _, k := range l.keys {
		if k.Name == keyName {
			caller.key = k
		}
	}
	if caller.key == nil && keyName != "" {
		return Caller{}, translate.Errorf(http.StatusNotFound, "key_not_found", "There is no key named %.100q.", keyName)
	}
	return caller, nil
}

// CheckFile validates the configuration's file as it is now, which may not be as it was loaded.
func (a *App) CheckFile() Check { return CheckSource(a.source) }
