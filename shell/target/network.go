package target

import (
	"gateway/config"
	"gateway/shell/box"
	"gateway/shell/local"
)

// Network returns the network of ch's confined commands, as one of box's values. An environment
// that sets none follows the sandbox as far as it can: naming one must not open a closed network.
func Network(ch *config.Channel) string {
	switch e := ch.Environment; {
	case e != nil && e.Network != "":
		return e.Network
	case ch.Sandbox.Off:
	case ch.Sandbox.Network == config.NetworkOff:
		return box.NetworkOff
	case ch.Sandbox.Network == config.NetworkAsk && (e == nil || backendNamed(e.Backend).CanAsk):
		return box.NetworkAsk
	}
	return box.NetworkFull
}

// AsksForHosts reports whether ch's confined commands are held when they connect to a host that is not listed.
func AsksForHosts(ch *config.Channel) bool {
	return Network(ch) == box.NetworkAsk && (!ch.OnHost() || local.CannotIntercept() == nil)
}
