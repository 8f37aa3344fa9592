package node

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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
	// In one sandbox the deeper path decides, but here the stricter of two must.
	box.Read = slices.DeleteFunc(slices.Clone(box.Read), func(path string) bool {
		return slices.ContainsFunc(by.Hide, func(hidden string) bool { return config.Within(config.Resolve(hidden), config.Resolve(path)) })
	})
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
	case len(r.Deny) == 0:
		return c, nil
	}
	line, err := shell.Parse(c.Script)
	if err != nil {
		return c, fmt.Errorf("the command does not parse, so the server's deny rules cannot be checked: %w", err)
	}
	if rule, caught := line.Caught(r.Deny); caught {
		return c, fmt.Errorf("it matches the deny rule %q in %s", rule.Text, r.file())
	}
	return c, nil
}

// withoutMetadata drops a cloud's metadata addresses, which only the node's own file may list.
func withoutMetadata(hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(entry string) bool {
		rule, ok := egress.ParseRule(entry)
		return !ok || rule.Range.IsSingleIP() && egress.Classify(rule.Range.Addr()) == egress.Metadata
	})
}

// ownCommand takes from the request only the arguments, and what makes the command stricter.
func (r *rules) ownCommand(own *config.Command, request wire.Run) (shell.Command, error) {
	c := shell.Command{
		Script: own.Run, Dir: cmp.Or(own.Dir, r.Workspace), Timeout: own.Timeout, Mode: request.Mode, Detach: own.Detach,
		Network: shell.Network{Listed: own.Hosts, Public: true},
	}
	if request.Timeout > 0 && (own.Timeout == 0 || request.Timeout < own.Timeout) {
		c.Timeout = request.Timeout
	}
	if !own.Unconfined && c.Mode == shell.Unconfined {
		c.Mode = shell.Confined
	}
	switch {
	case request.Script != "" && request.Script != own.Run:
		return c, fmt.Errorf("the server has its own /%s, with another script; remove `run` from the gateway's, or make the two equal", own.Name)
	case own.Unconfined && c.Mode != shell.Unconfined:
		return c, fmt.Errorf("the server's /%s is unconfined, and this call did not say so; set unconfined: true on the gateway's too", own.Name)
	case (own.Unconfined || len(own.Env) > 0) && r.policy(r.Sandbox).ConfinedCanWrite(c.Dir):
		return c, fmt.Errorf("/%s is unconfined or has secrets in env, and would start where confined commands can plant files; "+
			"give it a cwd that they cannot write, in %s", own.Name, r.file())
	}
	if len(own.Env) > 0 && !own.Unconfined {
		c.Env = []string{"HOME=/nonexistent"} // other commands could plant settings in the shared one
	}
	for _, name := range slices.Sorted(maps.Keys(own.Env)) {
		c.Env = append(c.Env, name+"="+own.Env[name].Reveal())
	}
	var err error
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
