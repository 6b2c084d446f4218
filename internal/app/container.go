package app

import (
	"cmp"
	"net"
	"net/netip"

	"toolgate/internal/config"
)

// explainContainer says why a container's published port would not answer.
func (a *App) explainContainer() {
	live := a.Live()
	container, _ := a.source.options(false).Env("TOOLGATE_CONTAINER")
	address, _ := netip.ParseAddrPort(live.Listen)
	if container != "" && address.Addr().IsLoopback() && len(live.Keys) == 0 {
		a.Telemetry.Log.Warn().Str("listen", live.Listen).Msg("without keys only this container or pod can call, which suits a sidecar; " +
			"to publish the port, set TOOLGATE_API_KEY or define keys, and toolgate listens on 0.0.0.0:8787")
	}
}

// LocalURL returns where this host reaches the probes of a proxy that serves source.
// It ignores the configuration's faults, as a proxy does that is already running.
func LocalURL(source Source) string {
	cfg, _ := config.Load(source.Path, source.options(true))
	host, port, _ := net.SplitHostPort(cmp.Or(cfg.AdminListen, cfg.Listen))
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if cfg.TLS.CertFile != "" {
		return "https://" + net.JoinHostPort(host, port)
	}
	return "http://" + net.JoinHostPort(host, port)
}
