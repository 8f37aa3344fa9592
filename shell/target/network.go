package target

import (
	"gateway/config"
	"gateway/shell/box"
	"gateway/shell/local"
)

// defaultNetwork is the network of an environment that sets none. Naming an
// environment must not open a network that the sandbox had closed.
func defaultNetwork(ch *config.Channel) string {
	switch {
	case ch.Sandbox.Off:
	case ch.Sandbox.Network == config.NetworkOff:
		return box.NetworkOff
	case ch.Sandbox.Network == config.NetworkAsk && backendNamed(ch.Environment.Backend).CanAsk:
		return box.NetworkAsk
	}
	return box.NetworkFull
}

// AsksForHosts reports whether ch's confined commands are held when they connect to a host that is not listed.
func AsksForHosts(ch *config.Channel) bool {
	if ch.Sandbox.Off || ch.Sandbox.Network != config.NetworkAsk || ch.Environment != nil && definition(ch).Network != box.NetworkAsk {
		return false
	}
	return !ch.OnHost() || local.Unsupported() == nil
}
