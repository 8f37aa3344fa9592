package execute

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"gateway/approval"
	"gateway/internal/app/generation"
	"gateway/internal/broker"
	"gateway/internal/store"
	"gateway/shell"
)

// plan is what a call comes to under one config, at one moment.
type plan struct {
	generation *generation.Generation
	policy     approval.Policy
	place      approval.Policy // see [approval.Policy.On]
	call       approval.Call
	verdict    approval.Verdict
	request    approval.Request // what is shown and stored, with secrets masked
	command    shell.Command    // the real bytes
	wanted     []string         // the hosts that the command names
	cut        bool             // it asked for more time than it gets
	malformed  string           // why its arguments cannot be used; there is then no verdict

	// For a change to a file: what stands for the file as it is, or why the change cannot be made.
	before     string
	impossible error
}

// clear returns a plan that may start. If there is none, it refuses the call or asks a person.
func (a *attempt) clear(ctx context.Context) (*plan, error) {
	p, err := a.judge(ctx)
	if err == nil {
		err = a.refuseFurtherJobs(ctx, p)
	}
	switch {
	case err != nil:
		return nil, err
	case p.malformed != "":
		return nil, a.reject(BadArguments + p.malformed)
	case p.impossible != nil && p.verdict.Outcome != approval.Deny: // which spares a person the question
		return nil, a.reject("Error: " + a.Mask.Mask(p.impossible.Error()))
	case a.Request != nil:
		why, err := a.objection(ctx, p)
		if why != "" {
			return nil, a.outdated(why)
		}
		return p, err
	case p.verdict.Outcome == approval.Ask:
		return nil, a.ask(ctx, p)
	case p.verdict.Outcome == approval.Run:
		return p, nil
	}
	a.caller.Later(func(tx *store.Tx) error { return a.open(tx, p) })
	if p.verdict.Unasked {
		return nil, denied(deniedText, p.verdict.Why)
	}
	return nil, a.reject("Not allowed: " + p.verdict.Why + ".")
}

// judge puts the call to the newest policy.
func (a *attempt) judge(ctx context.Context) (*plan, error) {
	p := &plan{generation: a.Current.Newest()}
	policy, asker, err := p.generation.Asker(ctx, a.Source)
	if err != nil {
		return nil, err
	}
	p.policy, p.place = policy, policy
	asker.Agent, asker.Stale, asker.Woken, asker.Steered = a.Source.Agent, a.Stale, a.Woken, a.Steered
	if err := a.describe(p); err != nil {
		p.malformed = err.Error()
	}
	if p.malformed != "" {
		return p, nil
	}
	if err := a.guardFiles(ctx, p); err != nil {
		return nil, err
	}
	now := time.Now()
	grants, err := p.grants(ctx, asker, now)
	if err != nil {
		return nil, err
	}
	if asker.Task, err = a.task(ctx, p, now); err != nil {
		return nil, err
	}
	p.verdict = policy.Judge(asker, p.call, grants, now)

	r, c := &p.request, &p.command
	r.Target.Fence = policy.Fence(p.verdict.Mode)
	if r.Kind != approval.ToolCall {
		c.Mode = p.verdict.Mode
		r.Action.Script = a.Mask.Mask(p.call.Script)
		if named := p.call.Named; named != nil { // which also hides all that it takes from gateway.env
			r.Action.Script = a.Mask.Mask(named.Shown)
		}
		r.Target.Dir, r.Target.Mode, r.Target.Confinement = a.Mask.Mask(c.Dir), c.Mode, Confinement(policy, p.call, c.Mode)
		if r.Target.Host = policy.HostName(); len(r.Target.Servers) > 0 {
			r.Target.Host = approval.ServersHost(r.Target.Servers)
		}
		r.Limits.Timeout, r.Limits.Detach, r.Limits.Background = c.Timeout, c.Detach, p.call.Background
		a.planNetwork(p)
	}
	r.Digest = digest(a.Source.Channel, a.Source.Agent, a.Tool.Source, a.Tool.Name, a.Arguments,
		c.Script, c.Args, c.Env, c.Dir, p.passedVariables(), p.wanted, c.Network.Listed, p.before, r.Target.Pins, fmt.Sprint(r.Limits.Rolling))
	return p, nil
}

func (p *plan) passedVariables() []string {
	if p.request.Kind == approval.ToolCall {
		return nil
	}
	return p.place.PassedVariables()
}

// digest quotes each part, so that no two lists give the same bytes.
func digest(parts ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// grants returns the asker's grants of this command whose approvers still count.
func (p *plan) grants(ctx context.Context, asker approval.Asker, now time.Time) ([]approval.Grant, error) {
	if p.request.Kind != approval.Command {
		return nil, nil
	}
	grants, err := p.generation.Store.Read(ctx).Grants(p.policy.Channel.Name, asker.ID, now)
	return slices.DeleteFunc(grants, func(g approval.Grant) bool {
		if g.Command != p.call.Script {
			return true
		}
		approver, err := p.today(ctx, g.Approver)
		return err != nil || !p.policy.StillGrants(approver)
	}), err
}

// task returns the request whose task approval stands for the call's turn, or nil.
func (a *attempt) task(ctx context.Context, p *plan, now time.Time) (*approval.Request, error) {
	if !p.call.Routine {
		return nil, nil
	}
	read := p.generation.Store.Read(ctx)
	id, err := read.Task(a.Turn)
	if err != nil || id == "" {
		return nil, err
	}
	r, err := read.Request(id)
	if err != nil {
		return nil, err
	}
	if approver, err := p.today(ctx, r.Approvals[0]); err == nil && p.policy.TaskStands(&r, approver, a.Source.Agent, now) {
		return &r, nil
	}
	return nil, nil // an approver who cannot be looked up is asked again
}

// today says who someone that once decided is now.
func (p *plan) today(ctx context.Context, by approval.Person) (approval.Person, error) {
	_, person, err := p.generation.Identify(ctx, p.policy.Channel, by)
	return person, err
}

// objection says why a call is not the one that was approved, or why the newest config does not stand behind it.
func (a *attempt) objection(ctx context.Context, p *plan) (why string, err error) {
	r := a.Request
	if why := cmp.Or(p.malformed, changed(r, &p.request)); why != "" {
		return why, nil
	}
	approvers := make([]approval.Person, len(r.Approvals))
	for i, by := range r.Approvals {
		if approvers[i], err = p.today(ctx, by); err != nil {
			return "", err
		}
	}
	if objection := p.policy.StillApproved(r, p.verdict, approvers); objection != nil {
		why = objection.Error()
	}
	return why, nil
}

// changed says how a call now differs from its stored request, or returns "".
func changed(was, now *approval.Request) string {
	const what = " has changed since it was approved"
	switch {
	case was.Source.Agent != now.Source.Agent:
		return "the agent that answers here" + what
	case was.Target.Dir != now.Target.Dir && was.Kind != approval.ToolCall:
		return "the folder that it would start in" + what
	case was.Limits.Background != now.Limits.Background:
		return "whether it runs in the background" + what
	case was.Digest == now.Digest,
		was.Digest == "" && was.Action.Script == now.Action.Script && slices.Equal(was.Action.Args, now.Action.Args):
		return ""
	case was.Action.Summary != "":
		return "the file" + what
	case len(was.Target.Servers) > 0:
		return "what it would run, or one of its servers," + what
	case was.Kind == approval.NamedCommand:
		return "/" + was.Action.Tool + " has been changed or removed"
	}
	return "what it would run, or a variable in sandbox.env," + what
}

func (a *attempt) ask(ctx context.Context, p *plan) error {
	shown := len(a.Arguments)
	if diff := p.request.Action.Diff; diff != "" { // short, where a long file is written again with a small change
		shown = min(shown, len(diff))
	}
	if p.request.Kind == approval.ToolCall && shown > maxCommand {
		return a.reject(BadArguments + "they are over 16 KiB, too long to show for approval; do the work in smaller pieces")
	}
	if len(p.call.Servers) > 0 {
		a.askHowServersConfine(ctx, p)
	}
	if err := a.caller.Suspend(func(tx *store.Tx) error { return a.open(tx, p) }); err != nil {
		return a.unlessBusy(err)
	}
	return &Waiting{p.request.ID}
}

func (a *attempt) open(tx *store.Tx, p *plan) error {
	return a.Broker.Open(tx, p.policy, p.verdict, &p.request)
}

// start commits that the call has started.
func (a *attempt) start(ctx context.Context, p *plan) error {
	if a.resent { // what was never sent stays started
		return ctx.Err()
	}
	return a.commit(ctx, p, func(tx *store.Tx) (err error) {
		if a.Request == nil {
			return a.open(tx, p)
		}
		p.request, err = a.Broker.Start(tx, a.Request.ID)
		return err
	})
}

// commit stores a step that leaves the call's request in p, if p's config is still the newest.
func (a *attempt) commit(ctx context.Context, p *plan, step func(*store.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := a.caller.Commit(func(tx *store.Tx) error {
		if a.Current.Newest() != p.generation {
			return errReloaded
		}
		return step(tx)
	})
	if err != nil {
		return a.unlessBusy(err)
	}
	a.Request = &p.request
	return nil
}

func (a *attempt) unlessBusy(err error) error {
	if busy, ok := errors.AsType[broker.BusyError](err); ok {
		return a.withdraw(string(busy), denied("That command was not run.", string(busy)))
	}
	return err
}
