package app

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"toolgate/internal/config"
	"toolgate/translate"
)

// A Caller is who made a request.
type Caller struct {
	// Scope is what the caller's round state, executions and stored answers are kept under.
	Scope string
	// Token is the caller's own, which may go to a provider that forwards it. A toolgate key is never here.
	Token string

	key *key // nil when no keys are defined
	// passing is set if Scope will change once the store has been reached.
	passing bool
}

type key struct {
	config.Key
	scope string
	*pace
}

// pace holds a key to its limits. It outlives a reload.
type pace struct {
	running atomic.Int64

	mu      sync.Mutex
	limiter *rate.Limiter
}

// newKeys indexes keys by their secrets' hashes, so that the time of a look-up says nothing about a secret.
func newKeys(keys []config.Key, before map[[sha256.Size]byte]*key) map[[sha256.Size]byte]*key {
	paces := make(map[string]*pace, len(before))
	for _, k := range before {
		paces[k.Name] = k.pace
	}
	bySecret := make(map[[sha256.Size]byte]*key, len(keys))
	for _, k := range keys {
		if paces[k.Name] == nil {
			paces[k.Name] = new(pace)
		}
		bySecret[sha256.Sum256([]byte(k.Secret))] = &key{Key: k, scope: "key:" + k.Name, pace: paces[k.Name]}
	}
	return bySecret
}

// Authenticate returns the caller that presents token.
func (l *Live) Authenticate(token []byte) (Caller, *translate.Error) {
	if len(l.Keys) == 0 {
		name, lasting := l.app.ledger.Pseudonym(token)
		scope := hex.AppendEncode(append(make([]byte, 0, 64), "token:"...), name[:])
		return Caller{Scope: string(scope), Token: string(token), passing: !lasting}, nil
	}
	k := l.keys[sha256.Sum256(token)]
	if k == nil || len(token) == 0 {
		return Caller{}, translate.Errorf(http.StatusUnauthorized, translate.CodeInvalidKey,
			"The key is missing or wrong. Send a toolgate key as a bearer token, api-key or x-api-key.")
	}
	return Caller{Scope: k.scope, key: k}, nil
}

// KeyName returns the name of the caller's key, or "".
func (c Caller) KeyName() string {
	if c.key == nil {
		return ""
	}
	return c.key.Name
}

// May reports whether the caller may call the operation.
func (c Caller) May(operation string) bool {
	return c.key == nil || len(c.key.Operations) == 0 || slices.Contains(c.key.Operations, operation)
}

// enter counts a call against the key's limits. If it is admitted, leave must follow.
func (c Caller) enter(now time.Time) *translate.Error {
	k := c.key
	if k == nil {
		return nil
	}
	var err *translate.Error
	if running := k.running.Add(1); k.MaxConcurrent > 0 && running > int64(k.MaxConcurrent) {
		err = translate.Errorf(http.StatusTooManyRequests, translate.CodeRateLimit, "Key %q may have %d calls at once.", k.Name, k.MaxConcurrent)
		err.RetryAfter = time.Second
	} else if wait := k.wait(now); wait > 0 {
		err = translate.Errorf(http.StatusTooManyRequests, translate.CodeRateLimit, "Key %q may make %d requests a minute.", k.Name, k.RequestsPerMinute)
		err.RetryAfter = wait
	}
	if err != nil {
		c.leave()
	}
	return err
}

func (c Caller) leave() {
	if c.key != nil {
		c.key.running.Add(-1)
	}
}

// wait takes one request from the key's allowance, or returns how long that would take.
func (k *key) wait(now time.Time) time.Duration {
	if k.RequestsPerMinute == 0 {
		return 0
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.limiter == nil || k.limiter.Burst() != k.RequestsPerMinute {
		k.limiter = rate.NewLimiter(rate.Limit(k.RequestsPerMinute)/60, k.RequestsPerMinute)
	}
	reservation := k.limiter.ReserveN(now, 1)
	wait := reservation.DelayFrom(now)
	if wait > 0 {
		reservation.CancelAt(now)
	}
	return wait
}
