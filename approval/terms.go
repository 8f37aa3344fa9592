package approval

import (
	"slices"
	"time"

	"gateway/config"
	"gateway/shell"
)

// Terms are what the entries of `approvals` that match a call come to. They take the
// place of the channel's approval keys, for its request and for its host cards.
type Terms struct {
	Users   [][]string    `json:"users,omitempty"` // an approver must be in each of these lists
	Quorum  int           `json:"quorum"`
	Self    bool          `json:"self"`
	Chat    string        `json:"chat,omitempty"`
	Timeout time.Duration `json:"timeout"`
}

// Merge returns the terms of entries that all match one call. The strictest holds, and the first gives the rest.
func (p Policy) Merge(entries ...config.ApprovalEntry) *Terms {
	channel := p.Channel.Approval
	t := &Terms{Self: true, Timeout: channel.Timeout}
	for _, e := range slices.Backward(entries) {
		quorum, self := channel.Quorum, channel.Self
		if e.Quorum > 0 {
			quorum = e.Quorum
		}
		if e.Self != nil {
			self = *e.Self
		}
		t.Quorum, t.Self = max(t.Quorum, quorum), t.Self && self
		if e.Users.Set {
			t.Users = append(t.Users, e.Users.List)
		}
		if e.Chat != "" {
			t.Chat = e.Chat
		}
		if e.Timeout > 0 {
			t.Timeout = e.Timeout
		}
	}
	return t
}

// restricts reports whether t, which may be nil, says more about who decides than that someone must.
func (t *Terms) restricts() bool { return t != nil && (t.Users != nil || t.Quorum > 1 || !t.Self) }

// candidates returns the users and groups that may be in every list. Who is in a group is not known here.
func (t *Terms) candidates() (ids []string) {
	for _, id := range slices.Concat(t.Users...) {
		leftOut := func(list []string) bool { return !slices.Contains(list, id) && !slices.ContainsFunc(list, IsGroup) }
		if !slices.Contains(ids, id) && !slices.ContainsFunc(t.Users, leftOut) {
			ids = append(ids, id)
		}
	}
	return ids
}

// With returns the policy under terms, which may be nil.
func (p Policy) With(t *Terms) Policy {
	if t == nil || p.Channel == nil {
		return p
	}
	ch := *p.Channel
	a := &ch.Approval
	a.Quorum, a.Self, a.Timeout = t.Quorum, t.Self, t.Timeout
	if t.Users != nil {
		a.Users = config.IDs{Set: true, List: t.candidates()}
	}
	if t.Chat != "" {
		a.Chat, a.Mode = t.Chat, config.ModeChannel
	}
	if t.Chat != "" || t.restricts() { // a webhook cannot say which people stand behind its yes
		if a.WebhookURL, a.EnvWebhookURL = "", ""; a.Mode == config.ModeWebhook {
			a.Mode = config.ModeChannel
		}
	}
	p.Channel, p.terms = &ch, t
	return p
}

// inEveryList reports whether a person is among the users of each entry that names any.
func (p Policy) inEveryList(by Person) bool {
	return p.terms == nil || !slices.ContainsFunc(p.terms.Users, func(list []string) bool { return !by.In(config.IDs{List: list}) })
}

// TooFew reports whether the named approvers cannot make a quorum for a requester's call.
func (p Policy) TooFew(requester string) bool {
	a := p.Channel.Approval
	left := len(a.Users.List)
	if (!a.Self || a.Quorum > 1) && a.Users.Has(requester) {
		left--
	}
	return a.Users.Set && !slices.ContainsFunc(a.Users.List, IsGroup) && left < max(a.Quorum, 1)
}

// entries makes a call ask that an entry of `approvals` matches, whatever would have let it run.
func (j *judge) entries() {
	const check = "approvals"
	var matched []config.ApprovalEntry
	for _, e := range j.Channel.Approvals {
		if j.matches(e.When) {
			matched = append(matched, e)
			j.settle(Ask, check, e.Pos, "an entry of approvals matches it")
		}
	}
	if matched == nil {
		return
	}
	j.Grantable, j.Coverable, j.Under, j.Advice = false, false, "", ""
	if j.Channel.Platform.Name == config.Terminal { // where the operator, who wrote the entry, is the only person
		return
	}
	j.Terms = j.Merge(matched...)
	if own := j.Channel.Approval; (j.Terms.Quorum < own.Quorum || j.Terms.Self && !own.Self) && !j.coverWholeCall(matched) {
		j.Terms.Quorum, j.Terms.Self = max(j.Terms.Quorum, own.Quorum), j.Terms.Self && own.Self
		j.pass(check, matched[0].Pos, "the line holds more than the rule names, so the channel's approval_quorum and approval_self hold too")
	}
	if j.Policy = j.With(j.Terms); j.Terms.restricts() && j.TooFew(j.asker.ID) {
		j.settle(Deny, check, matched[0].Pos, "too few people may approve it, under the entries of approvals that match it")
	}
}

// coverWholeCall reports whether matching entries cover all of the call. A rule also
// catches one command among many, and must not make the others easier to approve.
func (j *judge) coverWholeCall(matched []config.ApprovalEntry) bool {
	var rules []config.Rule
	for _, e := range matched {
		if e.When.Rule == nil {
			return true
		}
		rules = append(rules, *e.When.Rule)
	}
	if j.line == nil {
		return false
	}
	_, all := j.line.AllowedBy(rules)
	return all
}

func (j *judge) matches(w config.When) bool {
	c := j.call
	unconfined := c.Script != "" && j.place.Channel.OnHost() && (j.Mode == shell.Unconfined || j.place.Channel.Sandbox.Off)
	switch {
	case w.Command != "" && (c.Named == nil || c.Named.Name != w.Command),
		w.Chat != "" && w.Chat != j.asker.Chat && w.Chat != j.asker.Within,
		w.Server != "" && !slices.ContainsFunc(c.Servers, func(s *config.Server) bool { return s.Answers(w.Server) }),
		w.Unconfined != nil && *w.Unconfined != unconfined:
		return false
	case w.Rule == nil:
		return true
	case c.Script == "" || c.Named != nil:
		return false
	case j.line == nil: // it does not parse, and a shell may still run a part of it
		return true
	}
	_, caught := j.line.Caught([]config.Rule{*w.Rule})
	return caught
}
