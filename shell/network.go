package shell

import (
	"gateway/config"
	"gateway/shell/egress"
)

// Network is what one confined command may reach beyond its sandbox's own hosts.
// It counts only where the network is on `ask`.
type Network struct {
	Hosts  []string // approved with the command, each with an optional port
	Listed []string // written in the config for this command, as in sandbox.hosts
	Public bool     // the operator wrote the command, so it may reach any public address
	// Conversation, unless empty, lets commands that have the same one reach each other's servers on this host.
	Conversation string
	// Ask is called for any other host, and is nil where there is nobody to ask. It may block,
	// is called concurrently, remembers its own answers, and is given a ctx that ends with the command.
	Ask egress.AskFunc
}

// Policy returns the rules for a confined command in the given sandbox.
func (n Network) Policy(box config.Sandbox) egress.Policy {
	mode := egress.ModeOff
	switch box.Network {
	case config.NetworkAsk:
		mode = egress.ModeAsk
	case config.NetworkOpen:
		mode = egress.ModeOpen
	}
	return egress.Policy{
		Mode:     mode,
		Listed:   append(egress.ParseRules(box.Hosts), egress.ParseRules(n.Listed)...),
		Approved: egress.ParseRules(n.Hosts),
		Public:   n.Public,
	}
}
