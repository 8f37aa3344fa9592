package generation

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/routing"
)

var (
	// ErrNoChannel reports work of a channel that the config no longer has.
	ErrNoChannel = errors.New("the channel is no longer in the config")
	// ErrNotAdmitted reports work of someone who is no longer let in, or of a chat that is no longer allowed.
	ErrNotAdmitted = errors.New("the requester is no longer admitted")
)

// Gate returns a channel's policy, and all who are paired with it.
func (g *Generation) Gate(ctx context.Context, ch *config.Channel) (routing.Gate, error) {
	pairings, err := g.Store.Read(ctx).Pairings(ch.Name)
	return routing.NewGate(g.Config, ch, g.Machine, pairings), err
}

// Identify says who a person is on a channel right now, and under what policy.
func (g *Generation) Identify(ctx context.Context, ch *config.Channel, who approval.Person) (approval.Policy, approval.Person, error) {
	pairings, err := g.Store.Read(ctx).Paired(ch.Name, who.ID)
	gate := routing.NewGate(g.Config, ch, g.Machine, pairings)
	who.Standing, who.Groups = approval.Stranger, nil
	switch {
	case err != nil:
	case who.Known():
		directory, _ := g.Adapters[ch.Name].(channels.Directory)
		if who, err = gate.Identify(ctx, directory, who); err != nil && who.Standing == approval.Admitted {
			g.Log.Warn("going on without the sender's groups", zap.String("channel", ch.Name), zap.Error(err))
			err = nil
		}
	case who.Via == approval.ViaHook && g.hook(ch, who) == nil:
	case who.Via != approval.ViaSchedule || g.Schedule(who) != nil:
		who.Standing = approval.Admitted // the config itself, or its operator, speaks
	}
	return gate.Policy, who, err
}

// Asker says who made a request, as they are now, and which agent answers them.
func (g *Generation) Asker(ctx context.Context, s approval.Source) (approval.Policy, approval.Asker, error) {
	ch := g.Channel(s.Channel)
	if ch == nil {
		return approval.Policy{}, approval.Asker{}, ErrNoChannel
	}
	policy, person, err := g.Identify(ctx, ch, s.Speaker())
	if err == nil && (person.Standing == approval.Stranger || person.Via == approval.ViaChat && !routing.ChatAllowed(ch, s)) {
		err = ErrNotAdmitted
	}
	asker := routing.Pick(policy, person, s)
	if h := g.hook(ch, person); h != nil && h.Agent != "" {
		asker.Agent = h.Agent
	}
	return policy, asker, err
}

// Scheduler returns the person that a schedule asks as.
func Scheduler(name string) approval.Person {
	return approval.Person{Via: approval.ViaSchedule, ID: config.SchedulePrefix + name, Name: "Schedule " + name}
}

// Schedule returns the schedule that asks as the given person, or nil.
func (g *Generation) Schedule(who approval.Person) *config.Schedule {
	for i, s := range g.Config.Schedules {
		if who.Via == approval.ViaSchedule && who.ID == Scheduler(s.Name).ID {
			return &g.Config.Schedules[i]
		}
	}
	return nil
}
