package app

import (
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"slices"
	"time"

	"toolgate/internal/config"
)

// Reload puts the configuration's files in force as they are now. If they have an
// error, the running configuration stays. Calls in flight finish under the old one.
func (a *App) Reload() error {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	err := a.reloadLocked()
	if a.Telemetry.ReloadFailed.Store(err != nil); err != nil {
		a.Telemetry.Log.Error().Err(err).Msg("not reloaded; the running configuration stays")
	} else {
		a.Telemetry.Log.Info().Msg("reloaded the configuration")
	}
	return err
}

func (a *App) reloadLocked() error {
	cfg, findings, awaitingRestart := config.Reload(a.first, a.given.options(false), a.source.options(false))
	if len(findings.Errors) > 0 {
		return &ConfigError{Path: cfg.Path, Findings: findings.Errors}
	}
	// An empty file is valid and lets everything through, and it is what an editor leaves in mid-save.
	if slices.ContainsFunc(cfg.Warnings, func(f Finding) bool { return f.Code == config.EmptyFile }) {
		return errors.New("the file is empty; restart to run without a policy")
	}
	if len(cfg.Budgets) > 0 && cfg.Store != a.first.Store { // start-up fell back to memory
		return errors.New("a budget needs a store, and the default one cannot be written; set store and restart")
	}
	if err := a.adopt(cfg); err != nil {
		return err
	}
	if awaitingRestart != nil {
		a.Telemetry.Log.Warn().Strs("settings", awaitingRestart).Msg("these settings have changed, and take effect only after a restart")
	}
	return nil
}

// Watch reloads on each signal and whenever the configuration's files change, until ctx ends. It
// compares their contents, which also notices a symlink that is swapped, as
// Kubernetes does it, and waits for them to be the same twice in a row.
func (a *App) Watch(ctx context.Context, signals <-chan os.Signal) {
	const interval = 400 * time.Millisecond
	loaded := a.started
	last := loaded
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			loaded = fingerprint(a.Live().Config)
			_ = a.Reload() // which has logged why
		case <-ticker.C:
		}
		now := fingerprint(a.Live().Config)
		if now != loaded && now == last {
			loaded = now
			_ = a.Reload() // which has logged why
		}
		last = now
	}
}

func fingerprint(cfg *config.Config) (sum [sha256.Size]byte) {
	for _, path := range append([]string{cfg.Path}, cfg.Files...) {
		data, _ := os.ReadFile(path) // a file that is gone has changed
		sum = sha256.Sum256(append(data, sum[:]...))
	}
	return sum
}
