package approval

import (
	"errors"
	"slices"

	"gateway/internal/store"
)

// The ways that a decision can arrive, as [store.Decider.Via].
const (
	ViaChat    = "chat"
	ViaControl = "control"
	ViaWebhook = "webhook"
)

// Refusal is why a decision had no effect, in words for whoever made it.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// The refusals.
const (
	ErrNoRequest   Refusal = "There is no such request here."
	ErrNotApprover Refusal = "You may not decide this request."
	ErrNoCard      Refusal = "This request is decided on its card, or else on the server with `gateway approvals`."
	ErrOwnRequest  Refusal = "Someone else has to approve your own request."
	ErrCounted     Refusal = "Your approval is already counted."
	ErrNoGrant     Refusal = "This request can only be approved once. Press Approve."
	ErrSettled     Refusal = "This request is already settled"
)

// MayDecide returns nil if person, in the chat that by names, may approve or deny r.
func (p Policy) MayDecide(r *store.Request, person Person, by store.Decider, approve bool) error {
	holdsCard := func(c store.Card) bool { return c.Chat == by.Chat || c.To == by.Chat || by.Direct && c.To == by.User }
	switch {
	case person.Standing != Admitted:
		return ErrNotApprover // first, so that strangers learn nothing
	case r.Origin.Channel != p.Channel.Name:
		return ErrNoRequest
	case !slices.ContainsFunc(r.Cards, holdsCard):
		return ErrNoCard
	case !p.counts(r, person, by):
		return ErrNotApprover
	case approve && person.ID == r.Origin.User && !p.mayApproveOwn(person, by):
		return ErrOwnRequest
	}
	return nil
}

func (p Policy) counts(r *store.Request, person Person, by store.Decider) bool {
	if named := p.Channel.Approval.Users; named.Set {
		return person.In(named)
	}
	route := p.Route()
	// A card can land under another id than it was sent to, as when a group is upgraded.
	landedHere := func(c store.Card) bool { return c.Chat == by.Chat && route.Reaches(c.To) }
	return route.Reaches(by.Chat) || by.Direct && route.Reaches(person.ID) || slices.ContainsFunc(r.Cards, landedHere)
}

func (p Policy) mayApproveOwn(person Person, by store.Decider) bool {
	a := p.Channel.Approval
	return a.Self && a.Quorum <= 1 && (a.Users.Set || by.Direct || person.ID == p.Owner())
}

// Oversees reports whether person may stop, forget and revoke other people's work.
func (p Policy) Oversees(person Person) bool {
	return person.Standing == Admitted && (person.ID == p.Owner() || person.In(p.Channel.Approval.Users) || p.Route().Reaches(person.ID))
}

// StillApproved returns nil if an approved request may start under this policy,
// given today's verdict on its call and who its chat approvers are today.
func (p Policy) StillApproved(r *store.Request, v Verdict, approvers map[string]Person) error {
	switch {
	case v.Outcome == Deny && !v.Unasked:
		return errors.New(v.Why)
	case r.Action.Fence != p.Fence(askedMode(v)):
		return errors.New("its confinement has changed since it was approved")
	}
	counted := 0
	for _, by := range r.Approvals {
		if by.Via != ViaChat {
			return nil
		}
		if p.MayDecide(r, approvers[by.User], by, true) == nil {
			counted++
		}
	}
	if counted < max(p.Channel.Approval.Quorum, 1) {
		return errors.New("those who approved it no longer suffice")
	}
	return nil
}

// StillGranted reports whether the approver of a grant, as they are today, could give it again.
func (p Policy) StillGranted(g store.Grant, approver Person) bool {
	return g.Approver.Via != ViaChat || approver.Standing == Admitted && p.counts(&store.Request{}, approver, g.Approver)
}
