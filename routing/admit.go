// Package routing says who may talk to a channel, and which agent answers.
//
// Start at [Gate.Identify], the one gate for text, commands and button
// presses, and then [Pick]. Someone who matches nothing is a stranger. What
// an admitted person may run is for package approval to say.
package routing

import (
	"cmp"
	"slices"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
)

// Standing says how far a person is trusted.
func (g Gate) Standing(person approval.Person) approval.Standing {
	p, ch := g.Policy, g.Channel
	switch {
	case person.ID == "":
		return approval.Stranger
	case slices.Contains(g.Paired, person.ID), person.ID == p.Owner(), person.In(ch.AllowedUsers), person.In(ch.Approvers()),
		admitsWorkspace(ch) && slices.Contains(person.Groups, channels.Workspace),
		p.Route().Reaches(person.ID), person.Direct && p.Route().Reaches(person.Chat):
		return approval.Admitted
	case ch.UnknownUsers == config.AllowUnknown:
		return approval.Guest
	}
	return approval.Stranger
}

func admitsWorkspace(ch *config.Channel) bool {
	return ch.Platform.AdmitsWorkspace && !ch.AllowedUsers.Set
}

// Admitted lists, in words, those whom the config and the pairings let in.
func (g Gate) Admitted() []string {
	p := g.Policy
	var who []string
	listed := map[string]bool{"": true}
	add := func(ids ...string) {
		for _, id := range ids {
			if !listed[id] {
				who, listed[id] = append(who, id), true
			}
		}
	}
	add(p.Owner())
	add(p.Channel.AllowedUsers.List...)
	add(p.Channel.Approvers().List...)
	for _, to := range p.Route().Chats {
		if !listed[to] && p.IsPerson(to) {
			add(to)
		}
	}
	add(g.Paired...)
	if admitsWorkspace(p.Channel) {
		add("full members of the " + p.Channel.Platform.Title + " workspace")
	}
	return who
}

// UnknownUsers returns the unknown_user_policy in force, given who is admitted.
func UnknownUsers(ch *config.Channel, admitted []string) config.UnknownUserPolicy {
	if len(admitted) == 0 {
		return cmp.Or(ch.UnknownUsers, config.PairUnknown)
	}
	return cmp.Or(ch.UnknownUsers, config.DenyUnknown)
}

// ChatAllowed reports whether allowed_channels lets the bot work in a chat.
// Direct messages are governed by who is admitted alone.
func ChatAllowed(ch *config.Channel, s approval.Source) bool {
	return s.Direct() || !ch.AllowedChannels.Set || ch.AllowedChannels.Has(s.Chat, s.Within)
}

// NamedGroups returns the roles and groups that a channel's settings mention.
func NamedGroups(ch *config.Channel) []string {
	entries := slices.Concat(ch.AllowedUsers.List, ch.Approvers().List)
	for _, c := range ch.Commands {
		entries = append(entries, c.Users.List...)
	}
	for _, s := range ch.Servers {
		entries = append(entries, s.UsersOn(ch.Platform).List...)
	}
	for _, b := range ch.Bindings {
		entries = append(entries, b.Role)
	}
	entries = slices.DeleteFunc(entries, func(entry string) bool { return !approval.IsGroup(entry) })
	slices.Sort(entries)
	return slices.Compact(entries)
}
