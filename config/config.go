// Package config turns files, variables and flags into one validated [Config].
//
// Start at [Load]. A Config never changes once built: defaults, variables and
// top-level policy are already folded into each [Channel] and [Agent], and
// paths are absolute. What the settings permit is for packages routing and
// approval to say.
package config

import (
	"fmt"
	"slices"
	"time"

	"gateway/config/secret"
)

// Config is everything that the operator has set.
type Config struct {
	Path string // the main file; empty when the config is inline or absent
	Dir  string // where relative paths start

	Gateway   Gateway
	Agents    []*Agent   // in file order; never empty
	Channels  []*Channel // in file order
	Terminal  *Channel   // the top-level policy, for `gateway run` and `gateway chat`
	MCP       []MCPServer
	Schedules []Schedule
	Switches  Switches

	// Private lists the files and folders that no confined command may read.
	Private []string
	// Secrets lists every secret value, for a [Masker].
	Secrets []secret.Value

	// Home is ~/.gateway, or ~/.praisonai where only that exists; empty without a home.
	Home string
	// Projects lists the other such folders that exist, in rising precedence.
	Projects []string
	// Watched lists the files whose change calls for a reload, even ones that do not exist yet.
	Watched []string
	// Fingerprint is a hash of all that was read.
	Fingerprint string

	opts      Options
	variables func() variables // functions, so that printing a Config shows no secret
	settings  func() []Setting
}

// Gateway holds the settings of the daemon itself.
type Gateway struct {
	BindHost          string
	Port              int
	ControlPlane      bool
	AuthToken         secret.Value // empty: the daemon generates one into StateDir
	StateDir          string
	Workspace         string
	DatabaseURL       secret.Value
	MaxConcurrentRuns int
	DrainTimeout      time.Duration
	Retention         time.Duration
	Origin            Origin
}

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
	var names []string
	for _, ch := range c.Channels {
		names = append(names, ch.Name)
	}
	return nil, fmt.Errorf("the config has no channel %q; %s", name, Suggest(name, names))
}

// Schedule is a prompt or a command that is sent to a chat at set times.
type Schedule struct {
	Name    string
	Channel string
	Chat    string
	Prompt  string // exactly one of Prompt and Command is set
	Command string
	Cron    string
	// Next returns the first firing after the given time, in the schedule's time zone.
	Next func(time.Time) time.Time
}
