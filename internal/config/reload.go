package config

import "slices"

// Reload is [Load] for a proxy that started with was and given, and whose addresses and store
// are now pinned. It also names the settings that a start would give another value, and a reload does not.
func Reload(was *Config, given, pinned Options) (_ *Config, _ Findings, awaitingRestart []string) {
	l := newLoader(pinned)
	now, findings := l.loadFile(was.Path)

	start := newLoader(given) // its findings are left for a start to name
	start.Path, start.Keys, start.root, start.file = l.Path, l.Keys, l.root, l.file
	start.loadListeners()
	start.loadStore()
	for name, changed := range map[string]bool{
		"listen":               start.Listen != was.Listen,
		"admin_listen":         start.AdminListen != was.AdminListen,
		"store":                start.Store != was.Store,
		"tls":                  (now.TLS.CertFile == "") != (was.TLS.CertFile == ""),
		"limits.headers":       now.Limits.Headers != was.Limits.Headers,
		"limits.read_timeout":  now.Limits.ReadTimeout != was.Limits.ReadTimeout,
		"limits.write_timeout": now.Limits.WriteTimeout != was.Limits.WriteTimeout,
		"round_state":          now.RoundState != was.RoundState,
	} {
		if changed {
			awaitingRestart = append(awaitingRestart, name)
		}
	}
	slices.Sort(awaitingRestart)
	return now, findings, awaitingRestart
}
