package config

import "time"

// Permissions are the rules that commands are matched against. A channel's
// lists add to the top-level ones.
type Permissions struct {
	Allow, Ask, Deny []Rule
	DenyByDefault    bool
}

// Rule is a pattern for the words of one simple command.
type Rule struct {
	Text  string   // as written
	Words []string // split and unquoted as the shell would
	Pos   Pos
}

// Sandbox widens or narrows what local commands may touch.
type Sandbox struct {
	Off      bool
	Write    []string
	Read     []string
	Hide     []string
	Sockets  []string
	Hosts    []string // reachable under an environment's `network: allowlist`
	Env      []string // names passed through from the daemon
	Network  bool
	Escalate bool // whether a call may ask to run unconfined

	LooseAttributes bool // guard_attributes, inverted so that the zero value is safe
}

// Command is a script that the operator has named.
type Command struct {
	Name        string
	Description string
	Run         string        // may hold secrets, so it is for the shell alone
	Shown       string        // Run with its secrets masked: for cards, records and comparing
	Dir         string        // empty: where other commands start
	Timeout     time.Duration // zero: the channel's shell_timeout
	Users       IDs           // unset: everyone admitted
	Ask         bool
	Unconfined  bool
	Detach      bool
	Pos         Pos
}

// Environment is a prepared place to run commands in. Its zero values mean
// "not asked for", so that a back end can refuse only what was.
type Environment struct {
	Backend    string // local, docker, e2b, modal, daytona or flyio; never empty
	Image      string
	Pip, Apt   []string
	Setup      []string
	Env        map[string]string
	WorkingDir string
	Mounts     []Mount
	CPU        float64
	MemoryMB   int
	GPU        string
	Network    string // off, allowlist or full
	Pos        Pos    `json:"-"`
}

// Mount shows a folder of the host inside an environment.
type Mount struct {
	Source, Target string
	ReadOnly       bool
}
