package ledger

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/valkey-io/valkey-go"
)

//go:embed commit.lua
var commitScript string

const (
	redisPrefix  = "toolgate:"
	redisTimeout = 2 * time.Second
	// markLifetime is how long Redis remembers that it applied a batch or booked a hold.
	markLifetime = 7 * 24 * time.Hour
)

// A redisStore is one Redis or Valkey server that replicas share.
type redisStore struct {
	client   valkey.Client
	address  string // without credentials
	script   *valkey.Lua
	settings string
}

// CheckRedisURL returns what is wrong with a shared store's location. The error never quotes it.
func CheckRedisURL(location string) error {
	_, err := parseRedisURL(location)
	return err
}

func parseRedisURL(location string) (valkey.ClientOption, error) {
	option, err := valkey.ParseURL(location)
	// An unescaped / ? or # in a password ends the host early, and makes part of the password the address.
	_, rest, _ := strings.Cut(location, "://")
	credentials := rest[:max(0, strings.LastIndex(rest, "@"))]
	if err != nil || strings.ContainsAny(credentials, "/?#") {
		return option, errors.New("is not a valid URL of the form redis://[user:password@]host[:port][/database], " +
			"or rediss:// for TLS; percent-encode any special characters in the password")
	}
	return option, nil
}

func (l *Ledger) openRedis(ctx context.Context, location string) error {
	option, err := parseRedisURL(location)
	if err != nil {
		return fmt.Errorf("the store's address %w", err)
	}
	option.ForceSingleClient = true // which also connects later, if it cannot now
	option.DisableCache = true
	option.PipelineMultiplex = -1 // one connection
	option.ReadBufferEachConn, option.WriteBufferEachConn = 64<<10, 64<<10
	option.Dialer.Timeout = cmp.Or(option.Dialer.Timeout, redisTimeout)
	option.RetryDelay = func(attempts int, _ valkey.Completed, _ error) time.Duration {
		if attempts > 2 { // enough to replace a connection that a restart broke
			return -1
		}
		return time.Millisecond
	}
	settings, _ := json.Marshal(struct { // plain fields cannot fail
		Version      int    `json:"version"`
		Bounds       bounds `json:"bounds"`
		Overhead     int    `json:"overhead"`
		SpendSeconds int    `json:"spend_seconds"`
		MarkSeconds  int    `json:"mark_seconds"`
	}{formatVersion, l.bounds, recordOverhead, int(spendLifetime.Seconds()), int(markLifetime.Seconds())})
	s := &redisStore{address: option.InitAddress[0], script: valkey.NewLuaScriptRetryable(commitScript), settings: string(settings)}
	if s.client, err = valkey.NewClient(option); s.client == nil {
		return s.explain(err)
	}
	l.store = s
	if err = s.explain(err); err == nil {
		err = l.commit(ctx, false)
	}
	switch {
	case err == nil:
		l.warnings = s.warnings(ctx)
	case isMisconfigured(err):
		return err
	default:
		l.warnings = []string{err.Error() + "; until it answers, strict budgets and idempotency keys refuse their calls"}
	}
	return nil
}

// isMisconfigured reports whether err is one that waiting will not mend.
func isMisconfigured(err error) bool {
	if reply, ok := errors.AsType[*valkey.ValkeyError](err); ok {
		code, _, _ := strings.Cut(reply.Error(), " ")
		switch code {
		case "LOADING", "BUSY", "OOM", "MISCONF", "READONLY", "MASTERDOWN":
			return false
		}
		return !strings.Contains(reply.Error(), "max number of clients")
	}
	return errors.Is(err, ErrNewer) || errors.Is(err, ErrDamaged)
}

// warnings reads INFO, since hosted servers disable CONFIG.
func (s *redisStore) warnings(ctx context.Context) (warnings []string) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	info, err := s.client.Do(ctx, s.client.B().Info().Build()).ToString()
	if err != nil {
		return []string{fmt.Sprintf("Redis at %s does not say whether it evicts or persists: it needs maxmemory-policy noeviction and appendonly yes", s.address)}
	}
	has := func(line string) bool { return strings.Contains(info, "\n"+line+"\r") }
	if !has("maxmemory_policy:noeviction") && !has("maxmemory:0") {
		warnings = append(warnings, fmt.Sprintf("Redis at %s may evict spend and idempotency keys: set maxmemory-policy noeviction", s.address))
	}
	if !has("aof_enabled:1") {
		warnings = append(warnings, fmt.Sprintf("Redis at %s does not persist every write, so a restart loses spend: set appendonly yes", s.address))
	}
	return warnings
}

func (s *redisStore) explain(err error) error {
	if err == nil {
		return nil
	}
	if reply, ok := errors.AsType[*valkey.ValkeyError](err); ok && strings.Contains(reply.Error(), "args beginning with") {
		// This reply quotes the command, and HELLO carries the password.
		return fmt.Errorf("the store at %s does not know a command: it must be Redis 6 or later, or Valkey", s.address)
	}
	return fmt.Errorf("the store at %s failed: %w", s.address, err)
}

func (s *redisStore) close() error {
	s.client.Close()
	return nil
}

func (s *redisStore) commit(ctx context.Context, b *batch) (result outcome, err error) {
	encoded, _ := json.Marshal(b) // plain fields cannot fail
	args, size := []string{s.settings, string(encoded)}, 0
	for _, p := range b.Puts {
		value := ""
		if p.Value != nil {
			value = "=" + string(p.Value)
		}
		args, size = append(args, p.Key, value), size+len(value)
	}
	// A large batch gets longer, or it would fail for ever.
	ctx, cancel := context.WithTimeout(ctx, redisTimeout+time.Duration(size/mib)*time.Second)
	defer cancel()
	reply, err := s.script.Exec(ctx, s.client, []string{redisPrefix}, args).ToArray()
	if err != nil {
		return result, s.explain(err)
	}
	version, _ := reply[0].AsInt64() // 0 if it is no number
	if err := checkVersion(version); err != nil {
		return result, fmt.Errorf("the store at %s %w", s.address, err)
	}
	var faults [3]error
	result.balances, faults[0] = reply[1].AsIntMap()
	result.refused, faults[1] = reply[2].AsStrSlice()
	result.secret, faults[2] = reply[3].ToString()
	return result, s.explain(cmp.Or(faults[:]...))
}

func (s *redisStore) do(ctx context.Context, commands ...valkey.Completed) []valkey.ValkeyResult {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	return s.client.DoMulti(ctx, commands...)
}

func (s *redisStore) counters(ctx context.Context, tables []string) ([]map[string]int64, error) {
	var commands []valkey.Completed
	for _, name := range tables {
		commands = append(commands, s.client.B().Hgetall().Key(redisPrefix+name).Build())
	}
	var found []map[string]int64
	for _, reply := range s.do(ctx, commands...) {
		fields, err := reply.AsIntMap()
		if err != nil {
			return nil, s.explain(err)
		}
		found = append(found, fields)
	}
	return found, nil
}

func (s *redisStore) overdue(ctx context.Context, at int64) ([]hold, error) {
	due := s.client.B().Zrangebyscore().Key(redisPrefix+"deadlines").Min("-inf").Max(strconv.FormatInt(at, 10)).Limit(0, 1000)
	ids, err := s.do(ctx, due.Build())[0].AsStrSlice()
	if err != nil || len(ids) == 0 {
		return nil, s.explain(err)
	}
	records, err := s.records(ctx, s.client.B().Hmget().Key(redisPrefix+"holds").Field(ids...).Build())
	var holds []hold
	for _, encoded := range records {
		var h hold
		if json.Unmarshal(encoded, &h) == nil { // or another replica has just closed it
			holds = append(holds, h)
		}
	}
	return holds, err
}

func (s *redisStore) get(ctx context.Context, name shelf, keys []string, _ int64) ([][]byte, error) {
	full := make([]string, len(keys))
	for i, key := range keys {
		full[i] = redisPrefix + string(name) + ":" + key
	}
	return s.records(ctx, s.client.B().Mget().Key(full...).Build())
}

// records runs a command that answers with strings and nulls.
func (s *redisStore) records(ctx context.Context, command valkey.Completed) ([][]byte, error) {
	replies, err := s.do(ctx, command)[0].ToArray()
	records := make([][]byte, len(replies))
	for i := range replies {
		if value, err := replies[i].ToString(); err == nil {
			records[i] = []byte(value)
		}
	}
	return records, s.explain(err)
}

func (s *redisStore) keys(ctx context.Context, name shelf, from, to int64, limit int) ([]string, error) {
	command := s.client.B().Zrevrangebyscore().Key(redisPrefix+name.indexTable()).
		Max(strconv.FormatInt(to, 10)).Min(strconv.FormatInt(from, 10)).Limit(0, int64(limit))
	keys, err := s.do(ctx, command.Build())[0].AsStrSlice()
	return keys, s.explain(err)
}
