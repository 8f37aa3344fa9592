package routing

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/agent/llm"
	"gateway/internal/store"
	"gateway/internal/tools"
)

// Router serves one config. A reload builds a new one, and so drops its clones.
type Router struct {
	Config   *config.Config
	Host     approval.Host
	Adapters map[string]channels.Adapter // by channel
	Tools    *tools.Box
	Store    *store.Store
	Log      *zap.Logger

	mu      sync.Mutex
	clones  map[cloneKey]*clone
	clients map[string]llm.Client // by agent, so that channels share cool-downs
}

// Channel returns the named channel, the terminal included, or nil.
func (r *Router) Channel(name string) *config.Channel {
	if _, running := r.Adapters[name]; running && name == r.Config.Terminal.Name && r.Config.Channel(name) == nil {
		return r.Config.Terminal
	}
	return r.Config.Channel(name)
}

// Roster returns a channel's policy, and the people who are paired with it.
func (r *Router) Roster(ctx context.Context, ch *config.Channel) (p approval.Policy, paired []string, err error) {
	pairings, err := r.Store.Read(ctx).Pairings(ch.Name)
	p, paired = PolicyOf(r.Config, ch, r.Host, pairings)
	return p, paired, err
}

// PolicyOf returns a channel's policy, and those of the pairings' people who are paired with it.
func PolicyOf(cfg *config.Config, ch *config.Channel, host approval.Host, pairings []store.Pairing) (p approval.Policy, paired []string) {
	p = approval.Policy{Config: cfg, Channel: ch, Host: host}
	for _, pairing := range pairings {
		if pairing.Channel != ch.Name || pairing.Code != "" {
			continue
		}
		paired = append(paired, pairing.User)
		if pairing.Owner {
			p.PairedOwner = pairing.User
		}
	}
	return p, paired
}

// Identify says who a sender is on a channel right now, and under what policy.
// directChat is their one-to-one chat with the bot, if that is where they are.
func (r *Router) Identify(ctx context.Context, ch *config.Channel, from channels.Sender, directChat string) (approval.Policy, approval.Person, error) {
	pairings, err := r.Store.Read(ctx).Paired(ch.Name, from.ID)
	p, paired := PolicyOf(r.Config, ch, r.Host, pairings)
	person := approval.Person{ID: from.ID, Name: from.Name}
	if err != nil || from.Bot {
		return p, person, err
	}
	standing := func() approval.Standing { return Standing(p, person, slices.Contains(paired, from.ID), directChat) }
	person.Standing = standing()

	groups := namedGroups(ch)
	if person.Standing != approval.Admitted && admitsWorkspace(ch) {
		groups = append(groups, channels.Workspace)
	}
	directory, ok := r.Adapters[ch.Name].(channels.Directory)
	if !ok || len(groups) == 0 {
		return p, person, nil
	}
	if person.Groups, err = directory.Memberships(ctx, from.ID, groups); err == nil {
		person.Standing = standing()
		return p, person, nil
	}
	err = fmt.Errorf("cannot tell which groups %s is in: %w", from.ID, err)
	// Groups only add rights, except through a binding, which can also take them away.
	if person.Standing == approval.Admitted && !slices.ContainsFunc(ch.Bindings, func(b config.Binding) bool { return b.Role != "" }) {
		r.Log.Warn("going on without the sender's groups", zap.String("channel", ch.Name), zap.Error(err))
		person.Groups = nil
		return p, person, nil
	}
	return p, approval.Person{ID: from.ID, Name: from.Name}, err
}
