package execute

import (
	"cmp"
	"encoding/json"
	"fmt"

	"gateway/approval"
	"gateway/config"
	"gateway/internal/agent"
	"gateway/shell"
)

// describeNamed returns the command that a call of one of the operator's named commands stands for.
func (a *attempt) describeNamed(p *plan) (c shell.Command, err error) {
	cfg, ch := p.policy.Config, p.policy.Channel
	named := ch.Command(a.Tool.Name)
	if named == nil {
		return c, fmt.Errorf("/%s has been changed or removed", a.Tool.Name)
	}
	c = shell.Command{Script: named.Run, Dir: named.Dir, Detach: named.Detach, Timeout: cmp.Or(named.Timeout, p.timeLimit(named.Background))}
	if c.Args, err = namedArgs(named, a.Arguments); err != nil {
		return c, err
	}
	if err := a.chooseServers(p, named.On, named.Rolling); err != nil {
		return c, err
	}
	if len(named.Env) > 0 && !named.Unconfined && !p.place.Channel.Sandbox.Off {
		c.Env = []string{"HOME=/nonexistent"} // other commands could plant settings in the shared one
	}
	c.Env = append(c.Env, named.Variables()...)
	p.call.Named, p.request.Kind, p.request.Limits.Lock = named, approval.NamedCommand, lockOf(cfg, ch, named)
	p.request.Action.Args, p.request.Action.Description = a.Mask.MaskAll(c.Args), a.Mask.Mask(named.Description)
	return c, nil
}

func namedArgs(named *config.Command, arguments string) ([]string, error) {
	if len(named.Params) == 0 {
		var args agent.CommandArguments
		err := json.Unmarshal([]byte(arguments), &args)
		return args.Args, err
	}
	var values map[string]string
	if err := json.Unmarshal([]byte(arguments), &values); err != nil {
		return nil, fmt.Errorf("/%s now takes other arguments", named.Name)
	}
	return named.Bind(values)
}

// lockOf names the lock that keeps a named command to one copy at a time. Channels
// share the lock of a top-level command, and each has its own for one that it defines.
func lockOf(cfg *config.Config, ch *config.Channel, c *config.Command) string {
	if top := cfg.Terminal.Command(c.Name); top != nil && top.Pos == c.Pos {
		return c.Name
	}
	return ch.Name + "/" + c.Name
}

// originOf says who stands behind a request's run.
func originOf(r *approval.Request) shell.Origin {
	o := shell.Origin{Request: r.ID, Requester: r.Source.From.ID}
	for _, by := range r.Approvals {
		o.Approvers = append(o.Approvers, by.Actor())
	}
	if r.Kind == approval.NamedCommand {
		o.Named = r.Action.Tool
	}
	return o
}
