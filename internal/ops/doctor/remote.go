package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
)

const platformTimeout = time.Minute

// Platform checks a bot's credentials, and that it can write to each of chats. It sends nothing.
func Platform(ctx context.Context, name string, adapter channels.Adapter, chats []string) Checks {
	checker, ok := adapter.(channels.Checker)
	if !ok {
		return Checks{warn(name, "this platform's credentials cannot be tried from here", "start the daemon, and see `gateway status`")}
	}
	ctx, cancel := context.WithTimeout(ctx, platformTimeout)
	defer cancel()
	var checks Checks
	for _, c := range checker.Check(ctx, chats) {
		switch {
		case c.Problem == "":
			checks = append(checks, pass(name+" "+c.Name, c.Detail))
		case ctx.Err() != nil && strings.Contains(c.Problem, ctx.Err().Error()):
			checks = append(checks, fail(name+" "+c.Name, "the check did not finish", "check the network and any proxy, and run this again"))
		default:
			checks = append(checks, fail(name+" "+c.Name, c.Problem, cmp.Or(c.Remedy, "check the network and the channel's api_url")))
		}
	}
	return checks
}

func (d *doctor) checkChannel(ctx context.Context, ch *config.Channel) Checks {
	if ch.Disabled != "" {
		return Checks{fail(ch.Name, "disabled: "+ch.Disabled, "put the secret in "+config.EnvFileName+" beside the config, or remove the channel")}
	}
	p := approval.Policy{Config: d.cfg, Channel: ch, Machine: d.host}
	for _, pairing := range d.pairings {
		if pairing.Channel == ch.Name && pairing.Owner {
			p.PairedOwner = pairing.User
		}
	}
	return Platform(ctx, ch.Name, d.platforms.NewAdapter(ch.Connection, zap.NewNop()), addressees(p))
}

// addressees returns the people and chats that the bot must be able to write to first.
func addressees(p approval.Policy) []string {
	route := p.Route()
	ids := slices.Concat(route.Chats, route.Spare, []string{p.Channel.HomeChannel})
	for _, s := range p.Config.Schedules {
		if s.Channel == p.Channel.Name {
			ids = append(ids, s.Chat)
		}
	}
	for _, h := range p.Config.Hooks {
		if h.Channel == p.Channel.Name {
			ids = append(ids, h.Chat)
		}
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return strings.TrimSpace(id) == "" })
}
