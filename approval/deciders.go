package approval

import "slices"

// Refusal is why a decision had no effect, in words for whoever made it.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// The refusals.
const (
	ErrNoRequest     Refusal = "There is no such request here."
	ErrNotApprover   Refusal = "You may not decide this request."
	ErrNoCard        Refusal = "This request is decided on its card, or else on the server with `gateway approvals`."
	ErrOwnRequest    Refusal = "Someone else has to approve your own request."
	ErrCounted       Refusal = "Your approval is already counted."
	ErrNoGrant       Refusal = "This request can only be approved once. Press Approve."
	ErrNeedsOverride Refusal = "This request needs its own approvers. To approve it in their place, " +
		"pass --override, or \"override\": true; its card and the audit log will say so."
	ErrTaskOver Refusal = "This task has already ended."
	ErrSettled  Refusal = "This request is already settled"
)

// MayDecide returns nil if a person may approve r, or else deny it. Every route asks here.
func (p Policy) MayDecide(r *Request, by Person, approve bool) error {
	p = p.With(r.Terms)
	holdsCard := func(c Posting) bool { return c.Chat == by.Chat || c.To == by.Chat || by.Direct && c.To == by.ID }
	switch {
	case by.Via == ViaControl && approve && r.Guarded() && !by.Override:
		return ErrNeedsOverride
	case by.Via == ViaControl, by.Via == ViaWebhook && r.Backend == Webhook && !r.Terms.restricts():
		return nil
	case !by.Known(), by.Standing != Admitted:
		return ErrNotApprover // before the rest, so that strangers learn nothing
	case r.Source.Channel != p.Channel.Name:
		return ErrNoRequest
	case by.Via == ViaChat && !slices.ContainsFunc(r.Cards, holdsCard), r.Backend == Webhook:
		return ErrNoCard
	case !p.isApprover(by, r.Cards):
		return ErrNotApprover
	case approve && by.ID == r.Source.From.ID && !p.mayApproveOwn(by):
		return ErrOwnRequest
	}
	return nil
}

// Guarded reports whether r is for certain people to approve, so that the operator can do it only by an override.
func (r *Request) Guarded() bool { return r.Quorum > 1 || r.Terms.restricts() }

// isApprover reports whether an admitted person is an approver, in the chat where they spoke.
func (p Policy) isApprover(by Person, cards []Posting) bool {
	if named := p.Channel.Approval.Users; named.Set {
		return by.In(named) && p.inEveryList(by)
	}
	route := p.Route()
	if by.Via == ViaConsole { // which cannot tell who is in a group's chat
		elsewhere := p.terms != nil && p.terms.Chat != "" // an entry has chosen who decides by their chat
		return by.ID == p.Owner() && !elsewhere || route.Reaches(by.ID)
	}
	// A card can land under another id than it was sent to, as when a group is upgraded.
	landedHere := func(c Posting) bool { return c.Chat == by.Chat && route.Reaches(c.To) }
	return route.Reaches(by.Chat) || by.Direct && route.Reaches(by.ID) || slices.ContainsFunc(cards, landedHere)
}

func (p Policy) mayApproveOwn(by Person) bool {
	a := p.Channel.Approval
	return a.Self && a.Quorum <= 1 && (a.Users.Set || by.Direct || by.ID == p.Owner() || by.Via == ViaConsole)
}

// MayWatch reports whether a person may see a request's output and stop it: it is theirs, or they could have approved it.
func (p Policy) MayWatch(r *Request, by Person) bool {
	if by.Standing == Stranger || r.Source.Channel != p.Channel.Name {
		return false
	}
	approved := func(other Person) bool { return other.ID == by.ID }
	by.Via = ViaConsole // wherever they speak now
	return by.ID == r.Source.From.ID ||
		by.Standing == Admitted && (p.With(r.Terms).isApprover(by, nil) || slices.ContainsFunc(r.Approvals, approved))
}

// Oversees reports whether person may stop, forget and revoke other people's work.
func (p Policy) Oversees(person Person) bool {
	return person.Standing == Admitted &&
		(person.ID == p.Owner() || person.In(p.Channel.Approval.Users) || p.Route().Reaches(person.ID))
}
