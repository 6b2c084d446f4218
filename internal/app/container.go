package app

import (
	"net/netip"
)

// explainContainer says why a container's published port would not answer.
func (a *App) explainContainer() {
	live := a.Live()
	container, _ := a.source.options(false).Env("TOOLGATE_CONTAINER")
	if address, err := netip.ParseAddrPort(live.Listen); container == "" || err != nil || !address.Addr().IsLoopback() || len(live.Keys) > 0 {
		return
	}
	a.Telemetry.Log.Warn().Str("listen", live.Listen).Msg("without keys only this container or pod can call, which suits a sidecar; " +
		"to publish the port, set TOOLGATE_API_KEY or define keys, and toolgate listens on 0.0.0.0:8787")
}
