package local

import (
	"strings"

	"gateway/shell/local/internal/sockets"
)

const (
	orOpen      = " That needs `sandbox.network: true`, or an unconfined run."
	standInHint = "Addresses in 198.18.0.0/15 and 2001:2::/48 are stand-ins that the sandbox gives to every name, " +
		"and say nothing about the real DNS. They work only within the command that looked them up, so connect by name."
)

// socketHints explains the failures that a command's own error messages would misname.
func socketHints(refused sockets.Refusals, unresolved []string) []string {
	var found []string
	if len(unresolved) > 0 {
		found = append(found, "No address was found for "+strings.Join(unresolved, ", ")+
			", which a sandboxed command sees as \"no route to host\".")
	}
	for _, known := range []struct {
		what sockets.Refusals
		hint string
	}{
		{sockets.RefusedDatagram, "The sandbox carries TCP only, and refused UDP, ping or a raw socket." + orOpen},
		{sockets.RefusedRecord, "The sandbox answers look-ups of addresses only, and refused other kinds of record." + orOpen},
		{sockets.RefusedListen, "A sandboxed command listens on loopback only. Bind the server to 127.0.0.1."},
		{sockets.RefusedUnseen, "A program whose file cannot be read cannot connect or listen in the sandbox. " +
			"Make it readable, or run it unconfined."},
	} {
		if refused&known.what != 0 {
			found = append(found, known.hint)
		}
	}
	return found
}
