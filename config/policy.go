package config

import (
	"maps"
	"slices"
	"time"

	"gateway/config/secret"
)

// Permissions are the rules that commands are matched against. A channel's
// lists add to the top-level ones.
type Permissions struct {
	Deny          []Rule `key:"deny" is:"filled adds" doc:"Commands that are refused."`
	Ask           []Rule `key:"ask" is:"filled adds" doc:"Commands that need a person, even under auto-approval."`
	Allow         []Rule `key:"allow" is:"trusted" doc:"Commands that run unasked."`
	DenyByDefault bool   `key:"default" is:"manual" values:"ask deny" default:"ask" doc:"For a command that nothing else settles."`
}

// Rule is a pattern for the words of one simple command.
type Rule struct {
	Text  string   // as written
	Words []string // split and unquoted as the shell would
	Pos   Pos
}

// Sandbox widens or narrows what local commands may touch.
//
// Stored approvals hold a digest of its JSON, so a new field needs `json:",omitzero"`.
type Sandbox struct {
	Off      bool
	Write    []string `key:"write" is:"path" doc:"Writable, besides the workspace."`
	Read     []string `key:"read" is:"path" doc:"Readable, though hidden by default."`
	Hide     []string `key:"hide" is:"path filled adds" doc:"Not readable. A channel or a higher layer adds to it."`
	Sockets  []string `key:"sockets" is:"path" doc:"Unix sockets that may be reached."`
	Hosts    []string `key:"hosts" doc:"Reached without asking: names, '*.' wildcards, addresses and ranges, each with an optional port, or 'public'."`
	Env      []string `key:"env" doc:"Names of the daemon's variables to pass on."`
	Network  Network  `key:"network" values:"ask true false" default:"ask" doc:"With 'ask', commands reach 'hosts', and any other host needs approval. 'true' opens the network, and 'false' closes it."`
	Escalate bool     `key:"escalate" default:"true" doc:"Whether a call may ask to run unconfined."`

	// The opposite of its key, so that the zero value is safe.
	LooseAttributes bool `key:"guard_attributes" is:"manual" default:"true" doc:"With 'false', commands can change the modes and times of all that the daemon's user owns. For hosts where the guard cannot run."`
}

// Command is a script that the operator has named.
type Command struct {
	Name  string
	Shown string // Run, which may hold secrets, with them masked: for cards, records and comparing
	Pos   Pos

	Run         string                  `key:"run" is:"script filled" doc:"The script; arguments arrive as '\"$@\"'. With 'on' it may be left out, for the command of this name in each server's own file."`
	On          []string                `key:"on" doc:"The servers, by name or tag, that it runs on. Default: this host."`
	Rolling     bool                    `key:"rolling" default:"false" doc:"Takes its servers one at a time, and stops at the first failure."`
	Description string                  `key:"description" doc:"Shown in '/help' and to the model."`
	Dir         string                  `key:"cwd" is:"path" doc:"Default: where other commands start."`
	Timeout     time.Duration           `key:"timeout" is:"positive" doc:"Default: the channel's 'shell_timeout'."`
	Users       IDs                     `key:"users" is:"person" doc:"Who may run it. Default: everyone admitted."`
	Ask         bool                    `key:"ask" default:"true" doc:"Whether it needs approval."`
	Unconfined  bool                    `key:"unconfined" default:"false" doc:"Runs it outside the sandbox."`
	Hosts       []string                `key:"hosts" doc:"What it may reach besides 'sandbox.hosts' and any public address."`
	Params      []Param                 `key:"params" doc:"Its arguments, in order. Without them it takes any."`
	Env         map[string]secret.Value `key:"env" doc:"Secret variables for this command alone."`
	Background  bool                    `key:"background" default:"false" doc:"Runs it as a job, while the conversation goes on."`
	Detach      bool                    `key:"detach" default:"false" doc:"Lets what it starts outlive it."`
}

// Variables returns Env as sorted NAME=value pairs, with the secrets revealed.
func (c *Command) Variables() (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		pairs = append(pairs, name+"="+c.Env[name].Reveal())
	}
	return pairs
}

// Environment is a prepared place to run commands in. Its zero values mean
// "not asked for", so that a back end can refuse only what was. Backend is never
// empty. Like a [Sandbox], it is part of the digest that stored approvals hold.
type Environment struct {
	Backend    string            `key:"backend" values:"local docker e2b modal daytona flyio" doc:"Default: 'docker' when an image is named, else 'local'."`
	Image      string            `key:"image" is:"filled" doc:"The container image."`
	_          struct{}          `key:"packages" doc:"Installed first."`
	Pip        []string          `key:"packages.pip" is:"text manual" doc:"Python packages."`
	Apt        []string          `key:"packages.apt" is:"manual" doc:"Debian packages."`
	Npm        []string          `key:"packages.npm" is:"text manual" json:",omitzero" doc:"Node packages, whose programs go on the PATH."`
	Setup      []string          `key:"setup" is:"script" doc:"Scripts that run once, after the packages; a single value is one script."`
	Env        map[string]string `key:"env" doc:"Variables for every command."`
	WorkingDir string            `key:"working_dir" is:"filled" doc:"Where commands start, inside the environment."`
	Mounts     []Mount           `key:"mount_paths" is:"filled trusted" doc:"Host folders to show inside, as 'SOURCE', 'SOURCE:TARGET' or 'SOURCE:TARGET:ro'."`
	_          struct{}          `key:"resources" doc:"Limits."`
	CPU        float64           `key:"resources.cpu" range:"0 1024" doc:"Cores; may be a fraction."`
	MemoryMB   int               `key:"resources.memory_mb" range:"1 16777216" doc:"Memory in MiB."`
	GPU        string            `key:"resources.gpu" doc:"The GPU, as the back end names it."`
	Network    string            `key:"network" values:"off allowlist full" doc:"'allowlist' reaches only 'sandbox.hosts'."`
	Pos        Pos               `json:"-"`
	Origin     Origin            `json:"-"`
}

// Mount shows a folder of the host inside an environment.
type Mount struct {
	Source, Target string
	ReadOnly       bool
}
