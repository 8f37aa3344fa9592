package node

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"gateway/approval"
	"gateway/config"
	"gateway/config/secret"
	"gateway/shell"
	"gateway/shell/egress"
	"gateway/shell/ssh/wire"
)

// rules are one reading of the node's file.
type rules struct {
	*config.Node
	machine approval.Machine
	mask    *secret.Masker
}

// file names where the operator changes a rule.
func (r *rules) file() string { return cmp.Or(r.Path, config.NodeFile) + " on the server" }

// policy lets the node reason about box as a daemon does about a channel's.
func (r *rules) policy(box config.Sandbox) approval.Policy {
	return approval.Policy{
		Config:  &config.Config{Gateway: config.Gateway{Workspace: r.Workspace, StateDir: r.StateDir}},
		Channel: &config.Channel{Sandbox: box}, Machine: r.machine,
	}
}

// narrowed returns the node's sandbox, less what the gateway's channel takes away.
func (r *rules) narrowed(by wire.Narrowing) config.Sandbox {
	box := r.Sandbox
	box.Network = min(box.Network, by.Limit())
	box.Hide = slices.Concat(box.Hide, by.Hide)
	// Within one sandbox, a deeper `read` overrides a `hide`. Here the channel's `hide` must win, so such paths are dropped.
	isHidden := func(path string) bool {
		return slices.ContainsFunc(by.Hide, func(hidden string) bool { return config.Within(config.Resolve(hidden), config.Resolve(path)) })
	}
	for _, granted := range []*[]string{&box.Read, &box.Write, &box.Sockets} {
		*granted = slices.DeleteFunc(slices.Clone(*granted), isHidden)
	}
	return box
}

// admit returns the command that may run for a request, or the reason to refuse it.
func (r *rules) admit(request wire.Run) (c shell.Command, err error) {
	request.Mode = cmp.Or(request.Mode, shell.Confined)
	if !slices.Contains([]shell.Mode{shell.Confined, shell.LookOnly, shell.Unconfined}, request.Mode) {
		return c, errors.New("the node does not know the mode of this call; upgrade it with `gateway servers add`")
	}
	if own := r.Command(request.Origin.Named); own != nil {
		c, err = r.ownCommand(own, request)
	} else {
		c, err = r.ordinaryCommand(request)
	}
	if err == nil && c.Mode != shell.Unconfined {
		err = r.cannotConfine()
	}
	c.Origin, c.Network.Conversation = request.Origin, request.Network.Conversation
	c.Env = append(c.Env, request.Origin.Variables()...)
	return c, err
}

func (r *rules) cannotConfine() error {
	if r.machine.Unconfinable == nil {
		return nil
	}
	return fmt.Errorf("the server cannot confine commands (%w); give it a kernel with Landlock, "+
		"or set sandbox.escalate: true in %s and ask for an unconfined call", r.machine.Unconfinable, r.file())
}

func (r *rules) ordinaryCommand(request wire.Run) (shell.Command, error) {
	c := shell.Command{
		Script: request.Script, Args: request.Args, Dir: request.Dir, Env: request.Env, Timeout: request.Timeout,
		Mode: request.Mode, Detach: request.Detach,
		Network: shell.Network{Hosts: request.Network.Hosts, Listed: withoutMetadata(request.Network.Listed), Public: request.Network.Public},
	}
	switch {
	case c.Script == "" && request.Origin.Named != "":
		return c, fmt.Errorf("the server has no command %q; add it under commands in %s", request.Origin.Named, r.file())
	case c.Mode == shell.Unconfined && !r.Sandbox.Escalate:
		return c, fmt.Errorf("the server takes no unconfined call; to allow them, set sandbox.escalate: true in %s", r.file())
	case c.Detach && !r.Sandbox.Escalate:
		return c, fmt.Errorf("the server lets nothing outlive a command; define the command, or set sandbox.escalate: true, in %s", r.file())
	case request.Origin.Named != "":
		if err := r.protect(request.Origin.Named, &c, "the gateway's config"); err != nil {
			return c, err
		}
	}
	return c, r.denied(c.Script)
}

func (r *rules) denied(script string) error {
	if len(r.Deny) == 0 {
		return nil
	}
	line, err := shell.Parse(script)
	if err != nil {
		return fmt.Errorf("the command does not parse, so the server's deny rules cannot be checked: %w", err)
	}
	if rule, caught := line.Caught(r.Deny); caught {
		return fmt.Errorf("it matches the server's deny rule %q", rule.Text)
	}
	return nil
}

// protect guards a named command that is unconfined, or has secrets in Env, against files that confined commands
// could plant for it. It refuses a starting folder that they can write, and takes away the home that they share.
func (r *rules) protect(name string, c *shell.Command, definedIn string) error {
	what := "is unconfined"
	if c.Mode != shell.Unconfined {
		if len(c.Env) == 0 {
			return nil
		}
		what, c.Env = "has secrets in env", slices.Concat([]string{"HOME=/nonexistent"}, c.Env) // the commands' home is shared
	}
	dir := c.Dir
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(r.Workspace, dir)
	}
	if r.policy(r.Sandbox).ConfinedCanWrite(dir) {
		return fmt.Errorf("/%s %s, and would start where confined commands can plant files; give it a cwd that they cannot write, in %s",
			name, what, definedIn)
	}
	return nil
}

// withoutMetadata drops a cloud's metadata addresses, which only the node's own file may list.
func withoutMetadata(hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(entry string) bool {
		rule, ok := egress.ParseRule(entry)
		return !ok || rule.Range.IsSingleIP() && egress.Classify(rule.Range.Addr()) == egress.Metadata
	})
}

// defined returns one of the node's own commands as its file has it.
func (r *rules) defined(own *config.Command) (shell.Command, error) {
	c := shell.Command{
		Script: own.Run, Dir: cmp.Or(own.Dir, r.Workspace), Timeout: own.Timeout, Mode: shell.Confined, Detach: own.Detach,
		Network: shell.Network{Listed: own.Hosts, Public: true},
	}
	if own.Unconfined {
		c.Mode = shell.Unconfined
	}
	c.Env = append(c.Env, own.Variables()...)
	err := r.protect(own.Name, &c, r.file())
	return c, err
}

// ownCommand takes from the request only the arguments, and what makes the command stricter.
func (r *rules) ownCommand(own *config.Command, request wire.Run) (shell.Command, error) {
	c, err := r.defined(own)
	switch {
	case err != nil:
		return c, err
	case request.Script != "" && request.Script != own.Run:
		return c, fmt.Errorf("the server has its own /%s, with another script; remove `run` from the gateway's, or make the two equal", own.Name)
	case own.Unconfined && request.Mode != shell.Unconfined:
		return c, fmt.Errorf("the server's /%s is unconfined, and this call did not say so; set unconfined: true on the gateway's too", own.Name)
	case request.Mode == shell.LookOnly:
		c.Mode = shell.LookOnly
	}
	if request.Timeout > 0 && (own.Timeout == 0 || request.Timeout < own.Timeout) {
		c.Timeout = request.Timeout
	}
	if c.Args, err = bind(own, request.Args); err != nil {
		return c, fmt.Errorf("the server's /%s does not take these arguments: %w", own.Name, err)
	}
	return c, nil
}

// bind checks args against the command's params, if it has any, and fills in their defaults.
func bind(own *config.Command, args []string) ([]string, error) {
	if len(own.Params) == 0 {
		return args, nil
	}
	values, err := own.NameArgs(args)
	if err != nil {
		return nil, err
	}
	return own.Bind(values)
}
