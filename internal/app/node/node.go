// Package node is `gateway node`: it runs a gateway's commands on this host, under this host's own rules.
//
// Start at [Node.Serve]. The gateway is not trusted to keep those rules, so all that it sends can only
// narrow them. Package wire has the protocol, and commands run through package local, as on a daemon.
package node

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"gateway/approval"
	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/app/generation"
	"gateway/shell"
	"gateway/shell/local"
	"gateway/shell/ssh/wire"
)

// maxRunners bounds the sandboxes that are kept ready. Channels that narrow the node's differently each need one.
const maxRunners = 8

// Node serves one gateway.
type Node struct {
	file, version string
	machine       approval.Machine
	log           runLog
	// silence is how long the gateway may be silent before its commands are ended. A network that is cut gives no end of input.
	silence time.Duration

	mu      sync.Mutex
	rules   *rules // nil while the file is broken
	runners map[string]*local.Runner
}

// New returns a node that reads file, or the default one if that is empty.
func New(file, version string) *Node {
	return &Node{
		file: file, version: version, machine: generation.Machine(true), log: newRunLog(config.NodeStateDir()),
		silence: 4 * wire.PingEvery, runners: map[string]*local.Runner{},
	}
}

// LogFile returns where the node logs its runs.
func (n *Node) LogFile() string { return n.log.path }

// Lint reads the node's file as [config.LoadNode] does, and also warns of each command there that would always be refused.
func (n *Node) Lint() (*config.Node, config.Findings) {
	loaded, findings := config.LoadNode(n.file)
	if loaded == nil {
		return nil, findings
	}
	r := &rules{Node: loaded, machine: n.machine}
	for _, own := range r.Commands {
		if _, err := r.defined(&own); err != nil {
			findings.Warnf(own.Pos, "this command will be refused: %v", err)
		}
	}
	return loaded, findings.Sorted()
}

// currentRules returns the rules as the node's file has them now.
func (n *Node) currentRules() (*rules, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.rules != nil && !n.rules.Changed() {
		return n.rules, nil
	}
	n.rules = nil
	n.closeRunners()
	loaded, findings := config.LoadNode(n.file)
	if err := findings.Err(); err != nil {
		return nil, fmt.Errorf("the node's file must be mended before anything runs: %s", strings.ReplaceAll(err.Error(), "\n", ". "))
	}
	n.rules = &rules{Node: loaded, machine: n.machine, mask: secret.NewMasker(loaded.Secrets...)}
	return n.rules, nil
}

// runner returns the one for box, which is r's sandbox or narrower.
func (n *Node) runner(r *rules, box config.Sandbox) *local.Runner {
	key := fmt.Sprintf("%p %v %q", r, box.Network, box.Hide)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.runners[key] == nil {
		if len(n.runners) == maxRunners {
			n.closeRunners()
		}
		n.runners[key] = local.New(local.Options{
			Workspace: r.Workspace, Home: filepath.Join(r.StateDir, "commands"), Sandbox: box, Private: r.Private,
			Variables: new(config.Config).Environ(),
			KeepReady: time.Hour, // the node itself ends sooner, when the gateway drops an idle connection
		})
	}
	return n.runners[key]
}

// closeRunners lets their commands carry on. The caller holds n.mu.
func (n *Node) closeRunners() {
	for _, r := range n.runners {
		r.Close()
	}
	clear(n.runners)
}

// Describe says how the node would confine a command now.
func (n *Node) Describe(narrowing wire.Narrowing) wire.Facts {
	facts := wire.Facts{Version: n.version, Host: n.machine.Name, System: n.machine.System, User: n.machine.User}
	r, err := n.currentRules()
	if err == nil {
		facts.Workspace, facts.Escalate = r.Workspace, r.Sandbox.Escalate
		for _, c := range r.Commands {
			facts.Commands = append(facts.Commands, c.Name)
		}
		err = r.cannotConfine()
	}
	if err != nil {
		facts.Confinement, facts.Problem = "refuses confined commands", err.Error()
		return facts
	}
	facts.Confinement = r.policy(r.narrowed(narrowing)).Confinement(shell.Confined)
	return facts
}
