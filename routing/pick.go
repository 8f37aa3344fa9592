package routing

import (
	"cmp"
	"slices"

	"gateway/approval"
	"gateway/config"
)

// Pick returns a person as an asker in a chat, with the agent that answers: that of the best
// binding, else of the route for the kind of chat, else the first agent.
func Pick(p approval.Policy, person approval.Person, s approval.Source) approval.Asker {
	ch := p.Channel
	asker := approval.Asker{Person: person, Within: s.Within}
	for i := range ch.Bindings {
		if b := &ch.Bindings[i]; matches(b, ch, person, s) && (asker.Binding == nil || outranks(b, asker.Binding)) {
			asker.Binding = b
		}
	}
	if asker.Binding != nil {
		asker.Agent = asker.Binding.Agent
	}
	asker.Agent = cmp.Or(asker.Agent, ch.Routes[string(s.ChatKind)], ch.Routes["default"], p.Config.Agents[0].Key)
	return asker
}

func matches(b *config.Binding, ch *config.Channel, person approval.Person, s approval.Source) bool {
	is := func(want string, have ...string) bool { return want == "" || slices.Contains(have, want) }
	return is(b.Peer, person.ID) && is(b.Role, person.Groups...) && is(b.ChannelID, s.Chat, s.Within) &&
		is(b.Account, ch.Name) && is(b.ChatType, string(s.ChatKind))
}

// outranks leaves a tie to the binding that was written first.
func outranks(b, other *config.Binding) bool {
	return cmp.Or(cmp.Compare(b.Priority, other.Priority), cmp.Compare(specificity(b), specificity(other))) > 0
}

// specificity weighs each condition above all the broader ones together.
func specificity(b *config.Binding) int {
	weight := 0
	for _, condition := range []string{b.Peer, b.Role, b.ChannelID, b.Account, b.ChatType} {
		if weight *= 2; condition != "" {
			weight++
		}
	}
	return weight
}
