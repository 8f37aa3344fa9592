package config

import (
	"slices"
	"time"
)

// ApprovalEntry says who decides the calls that it matches. What it leaves out is as the channel's approval keys say.
type ApprovalEntry struct {
	Pos Pos

	When    When          `key:"when" is:"required" doc:"Which calls. All of its keys must hold."`
	Users   IDs           `key:"users" is:"person" doc:"Who may approve them."`
	Quorum  int           `key:"quorum" range:"1 100" doc:"How many different approvers must agree."`
	Chat    string        `key:"channel" is:"chat filled" doc:"The chat that gets their cards."`
	Self    *bool         `key:"self" doc:"Whether approvers may approve their own."`
	Timeout time.Duration `key:"timeout" is:"positive" doc:"How long one waits."`
}

// When picks out calls. Its zero fields match any.
type When struct {
	Command    string `key:"command" is:"filled" doc:"A named command."`
	Rule       *Rule  `key:"rule" is:"filled" doc:"A command that this catches, as an 'ask' rule would."`
	Chat       string `key:"chat" is:"chat filled" doc:"The chat in which it is asked for."`
	Server     string `key:"server" is:"filled" doc:"A server's name or tag. Any one of the call's servers counts."`
	Unconfined *bool  `key:"unconfined" doc:"Whether it would run outside the sandbox."`
}

func (l *loader) approvals(list *Value) (entries []ApprovalEntry) {
	for _, v := range list.Items() {
		entry := ApprovalEntry{Pos: v.Pos}
		l.decode(v, &entry, Platform{})
		if when := v.Get("when"); when.Present() && entry.When == (When{}) {
			when.Errorf("when names no condition; give it a command, rule, chat, server or unconfined, or use the channel's approval_users for all calls")
		}
		l.checkServer(v.Get("when").Get("server"))
		entries = append(entries, entry)
	}
	return entries
}

// spelt returns a copy of e with its ids as a platform reports them.
func (e ApprovalEntry) spelt(p Platform) ApprovalEntry {
	e.Users = e.Users.spelt(p)
	for _, chat := range []*string{&e.Chat, &e.When.Chat} {
		if *chat != "" {
			*chat = spell(p.SpellChat, *chat)
		}
	}
	return e
}

func (l IDs) spelt(p Platform) IDs {
	l.List = slices.Clone(l.List)
	for i, id := range l.List {
		l.List[i] = spell(p.SpellUser, id)
	}
	return l
}

// Approvers returns the users and groups that approval_users and the entries of approvals name.
func (ch *Channel) Approvers() IDs {
	all := ch.Approval.Users
	for _, entry := range ch.Approvals {
		all.List = append(slices.Clip(all.List), entry.Users.List...)
	}
	return all
}
