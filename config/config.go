// Package config turns files, variables and flags into one validated [Config].
//
// Start at [Load]. A Config never changes once built: defaults, variables and
// top-level policy are already folded into each [Channel] and [Agent], and
// paths are absolute. What the settings permit is for packages routing and
// approval to say.
//
// A key is declared once, in the tags of its field; declare.go says how.
package config

import (
	"fmt"
	"slices"
	"time"

	"gateway/config/secret"
)

//go:generate go test -run Docs -update

// Config is everything that the operator has set.
type Config struct {
	Path string // the main file; empty when the config is inline or absent
	Dir  string // where relative paths start

	Gateway Gateway `key:"gateway" is:"manual" doc:"The daemon itself."`
	_       *Agent  `key:"agent" doc:"Defaults for every agent."`
	// Agents, of which there is at least one, and Channels are in file order.
	Agents   []*Agent   `key:"agents" is:"named" doc:"Agents by name. Without it there is one, named 'default'."`
	Channels []*Channel `key:"channels" is:"named" doc:"Bots by name."`

	// These are folded into each channel.
	_ *Permissions    `key:"permissions" doc:"Rules for commands, on every channel and in the terminal."`
	_ *Sandbox        `key:"sandbox" is:"switchable trusted" doc:"What local commands may touch, or 'off'."`
	_ []ApprovalEntry `key:"approvals" is:"trusted adds" doc:"Who decides which calls, on every channel."`
	_ []Command       `key:"commands" is:"named trusted" doc:"Named commands."`
	_ *Environment    `key:"environment" is:"trusted" doc:"Overrides the environment file, key by key."`

	Servers   []*Server   `key:"servers" is:"named trusted" doc:"Other machines that run commands, by name."`
	MCP       []MCPServer `key:"mcp" is:"named trusted" doc:"MCP servers by name."`
	Schedules []Schedule  `key:"schedules" is:"manual" doc:"Prompts and commands that are sent at set times."`
	Hooks     []Hook      `key:"hooks" is:"manual trusted" doc:"Lets alerts and other systems' events start work."`
	_         string      `key:"config_version" values:"1" doc:"The version of this format."`

	Terminal *Channel // the top-level policy, for `gateway run` and `gateway chat`
	Switches Switches

	// Private lists the files and folders that no confined command may read.
	Private []string
	// Secrets lists every secret value, for a [secret.Masker].
	Secrets []secret.Value

	// Homes are ~/.gateway and ~/.praisonai, which need not exist; none without a home.
	Homes []string
	// Projects are the other such folders that exist. Both lists are in falling precedence.
	Projects []string
	// Roots are the folders that hold Projects, or could: the config's and, in the terminal, those up to the git root.
	Roots []string
	// Watched lists the files whose change calls for a reload, even ones that do not exist yet.
	Watched []string
	// Fingerprint is a hash of all that was read.
	Fingerprint string

	opts      Options
	variables func() variables // functions, so that printing a Config shows no secret
	settings  func() []Setting
	inScripts []secret.Value // what scripts take from gateway.env, which may be secret
}

// Gateway holds the settings of the daemon itself.
type Gateway struct {
	BindHost          string        `key:"bind_host host" is:"host filled" default:"127.0.0.1" doc:"Address of the control listener."`
	Port              int           `key:"port" range:"0 65535" default:"8765" doc:"Its port; 0 takes a free one."`
	PublicURL         string        `key:"public_url" is:"url trusted" doc:"Where people's browsers reach the console, such as a proxy's HTTPS address with no path. '/console' links there. Default: the listener."`
	ControlPlane      bool          `key:"control_plane" default:"true" doc:"With 'false' there is no TCP listener, console or approval queue."`
	AuthToken         secret.Value  `key:"auth_token" is:"filled" doc:"The control token. Default: 'GATEWAY_AUTH_TOKEN', else one generated into the state folder."`
	StateDir          string        `key:"state_dir" is:"path trusted" doc:"Default: '$STATE_DIRECTORY', else 'gateway' in the XDG state folder."`
	Workspace         string        `key:"workspace" is:"path trusted" doc:"Where commands start. Default: 'GATEWAY_PROJECT_ROOT', else 'gateway/workspace' in the XDG data folder; for 'run' and 'chat', the current folder."`
	DatabaseURL       secret.Value  `key:"database_url" is:"trusted manual" doc:"A PostgreSQL URL, for replicas. Default: SQLite in the state folder."`
	SSHKey            string        `key:"ssh_key" is:"path trusted" doc:"The private key with which servers are reached. Default: one generated into the state folder."`
	MaxConcurrentRuns int           `key:"max_concurrent_runs" range:"1 100000" default:"256" doc:"Turns that may work at once. Each person, agent, provider and channel has a share of them."`
	DrainTimeout      time.Duration `key:"drain_timeout" default:"30s" doc:"How long a shutdown waits for running turns; 0 does not wait."`
	Retention         time.Duration `key:"retention" is:"positive" default:"90d" doc:"How long conversations are kept."`
	_                 string        `key:"hook_address" is:"trusted filled" doc:"A 'HOST:PORT' that serves hooks and nothing else, and does not count as exposure."`
	HookListener      *Listener     // nil without hook_address
	Origin            Origin
}

// Folders returns every .gateway and .praisonai in which to look for something, in falling precedence.
func (c *Config) Folders() []string { return slices.Concat(c.Projects, c.Homes) }

// Interactive reports whether the config was loaded for the terminal, and not for the daemon.
func (c *Config) Interactive() bool { return c.opts.Interactive }

// Agent returns the agent with the given key, or nil.
func (c *Config) Agent(key string) *Agent {
	if i := slices.IndexFunc(c.Agents, func(a *Agent) bool { return a.Key == key }); i >= 0 {
		return c.Agents[i]
	}
	return nil
}

// Channel returns the channel with the given name, or nil.
func (c *Config) Channel(name string) *Channel {
	if i := slices.IndexFunc(c.Channels, func(ch *Channel) bool { return ch.Name == name }); i >= 0 {
		return c.Channels[i]
	}
	return nil
}

// FindChannel is [Config.Channel] for a name that a person typed.
func (c *Config) FindChannel(name string) (*Channel, error) {
	if ch := c.Channel(name); ch != nil {
		return ch, nil
	}
	return nil, fmt.Errorf("the config has no channel %q; %s", name, c.suggestChannel(name))
}

func (c *Config) suggestChannel(name string) string {
	var names []string
	for _, ch := range c.Channels {
		names = append(names, ch.Name)
	}
	return Suggest(name, names)
}

// Schedule is a prompt or a command that is sent to a chat at set times. It has exactly one of the two.
type Schedule struct {
	Name    string `key:"name" is:"required" doc:"Unique; firings are recorded under it."`
	Cron    string `key:"cron" is:"required" doc:"Five fields, or '@hourly', '@daily', '@every 10m' and the like."`
	_       string `key:"timezone" is:"filled" doc:"Such as 'Europe/Berlin'. Default: the server's."`
	Channel string `key:"channel" is:"required" doc:"The channel whose agent and policy apply."`
	Chat    string `key:"chat" is:"filled" doc:"Where the result goes. Default: the channel's 'home_channel'."`
	Prompt  string `key:"prompt" is:"text" doc:"Sent to the agent."`
	Command string `key:"command" is:"script" doc:"Run as by '/run', in place of 'prompt'."`
	// Next returns the first firing after the given time, in the schedule's time zone.
	Next func(time.Time) time.Time
}
