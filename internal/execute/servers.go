package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"gateway/approval"
	"gateway/config"
	"gateway/shell"
	"gateway/shell/ssh"
	"gateway/shell/target"
)

// describeLimit is how long a card waits for servers to say how they confine.
const describeLimit = 2 * time.Second

// chooseServers works out the servers that a call is for. Once it has a request, they
// are those on its card: a server that has got one of its tags since is not added.
func (a *attempt) chooseServers(p *plan, on []string, rolling bool) (err error) {
	if a.Request != nil && (len(on) > 0) != (len(a.Request.Target.Servers) > 0) {
		return errors.New("where it runs has changed")
	}
	if len(on) == 0 {
		if rolling {
			return errors.New("rolling needs servers; name them with on")
		}
		return nil
	}
	if p.call.Servers, err = p.policy.Config.FindServers(on); err != nil {
		return err
	}
	if r := a.Request; r != nil {
		onCard, err := p.policy.Config.FindServers(r.Target.Servers)
		if err != nil {
			return err
		}
		if !approval.Among(config.ServerNames(p.call.Servers), r.Target.Servers) {
			return errors.New("a server on its card is no longer among those that it is for")
		}
		p.call.Servers = onCard
	}
	t := &p.request.Target
	t.Servers, t.Pins = config.ServerNames(p.call.Servers), config.ServerPins(p.call.Servers)
	p.place, p.call.Rolling, p.request.Limits.Rolling = p.policy.On(t.Servers), rolling, rolling
	return nil
}

func (p *plan) target(agent string, s *config.Server) target.Target {
	return target.Target{Config: p.policy.Config, Channel: p.policy.Channel, Agent: agent, Server: s}
}

// askHowServersConfine puts on a card what each server says of itself, with a line for those that say the same.
func (a *attempt) askHowServersConfine(ctx context.Context, p *plan) {
	ctx, cancel := context.WithTimeout(ctx, describeLimit)
	defer cancel()
	var asking sync.WaitGroup
	answers := make(map[*config.Server]*string, len(p.call.Servers))
	for _, s := range p.call.Servers {
		answer := new(string)
		answers[s] = answer
		asking.Go(func() {
			facts, err := a.Places.Describe(ctx, p.target(a.Source.Agent, s))
			*answer = a.Mask.Mask(p.confinementOn(facts, err))
		})
	}
	asking.Wait()

	var lines []string
	for _, alike := range approval.GroupBy(p.call.Servers, func(s *config.Server) string { return *answers[s] }) {
		line := *answers[alike[0]]
		if len(alike) < len(p.call.Servers) {
			line = strings.Join(config.ServerNames(alike), ", ") + ": " + line
		}
		lines = append(lines, line)
	}
	p.request.Target.Confinement = strings.Join(lines, "\n")
}

// confinementOn says what will bound a plan's command on a server, given that server's answer.
func (p *plan) confinementOn(facts ssh.Facts, err error) string {
	mode, named := p.verdict.Mode, p.call.Named
	itsOwn := named != nil && slices.Contains(facts.Commands, named.Name)
	switch {
	case err != nil:
		return "does not answer now; if it does later: " + confinementOnServers(mode)
	case named != nil && named.Run == "" && !itsOwn:
		return fmt.Sprintf("will refuse it, having no command %s of its own", named.Name)
	case mode == shell.Unconfined && !facts.Escalate && !itsOwn:
		return "will refuse it, since its own file does not have sandbox.escalate: true"
	case mode != shell.Unconfined && facts.Problem != "":
		return "will refuse it: " + facts.Problem
	case mode == shell.Confined:
		return facts.Confinement
	}
	return confinementOnServers(mode)
}

// confinementOnServers is what holds on any server, whatever its own file says.
func confinementOnServers(mode shell.Mode) string {
	switch mode {
	case shell.Unconfined:
		return "UNCONFINED: it can do all that the server's login can"
	case shell.LookOnly:
		return "look-only: changes nothing, no network"
	}
	return "sandboxed, as the server's own file says"
}

// Confinement says what will bound a call in the given mode, with no server asked.
func Confinement(p approval.Policy, c approval.Call, mode shell.Mode) string {
	if len(c.Servers) > 0 {
		return confinementOnServers(mode)
	}
	return p.Confinement(mode)
}
