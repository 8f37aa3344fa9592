package approval

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"gateway/channels"
	"gateway/shell"
)

// State is where a request stands.
type State string

// The states. A request that policy lets through begins as Started, and one that it refuses as Denied.
const (
	Pending   State = "pending"
	Approved  State = "approved"
	Started   State = "started"
	Finished  State = "finished"
	Unknown   State = "unknown"
	Denied    State = "denied"
	TimedOut  State = "timed_out"
	Cancelled State = "cancelled"
)

// LeadsTo reports whether a request may move from s to next. Nothing leads
// back to Started, so nothing is started twice.
func (s State) LeadsTo(next State) bool {
	switch s {
	case Pending:
		return next == Approved || next == Denied || next == TimedOut || next == Cancelled
	case Approved:
		return next == Started || next == Cancelled || next == Unknown
	case Started:
		return next == Finished || next == Unknown
	}
	return false
}

// Fresh is how long a message or an approval counts as current. An approval that is not used
// by then lapses, and an older message is not auto-approved.
const Fresh = 15 * time.Minute

// Lapsed reports whether r was approved too long ago to start now.
func (r *Request) Lapsed(now time.Time) bool {
	return r.State == Approved && now.Sub(r.Decided) > Fresh
}

// Open gives a new request the state that its verdict calls for. If that is
// Pending, it also says who is asked, and until when.
func (p Policy) Open(r *Request, v Verdict, now time.Time) {
	r.Created, r.Why = now, v.Why
	switch v.Outcome {
	case Run:
		if r.State, r.Under = Started, v.Under; r.Limits.Background { // its job starts it
			r.State, r.Decided = Approved, now
		}
	case Ask:
		p, r.Terms = p.With(v.Terms), v.Terms
		route, settings := p.Route(), p.Channel.Approval
		r.State, r.Backend, r.Grantable = Pending, route.Backend, v.Grantable
		r.Deadline, r.Quorum = now.Add(settings.Timeout), max(settings.Quorum, 1)
		if v.Coverable {
			r.Task = &Task{For: settings.Task, Fence: p.Fence(shell.Confined), Pins: v.Covered}
		}
		if route.Backend == Chat {
			r.Approvers = p.approvers(route)
		}
		if r.Source.From.Via != ViaWorkflow { // which shows the card at its own prompt
			r.Cards, r.Spare = r.Source.Postings(route.Chats, p.IsPerson), route.Spare
		}
	default:
		r.State = Denied
	}
}

// approvers returns the users and groups who decide in chat, or nil if anyone admitted to the card's chat may.
func (p Policy) approvers(route Route) []string {
	if named := p.Channel.Approval.Users; named.Set {
		return named.List
	}
	return slices.DeleteFunc(slices.Clone(route.Chats), func(to string) bool { return !p.IsPerson(to) })
}

// Postings addresses a card to each of chats. One that goes to the requester's own chat goes in their thread.
func (s Source) Postings(chats []string, isPerson func(string) bool) []Posting {
	var cards []Posting
	for _, to := range chats {
		card := Posting{To: to, Direct: isPerson(to)}
		if s.Is(to) {
			card.Thread = s.Thread
		}
		cards = append(cards, card)
	}
	return cards
}

// Is reports whether a chat's or a user's id stands for the chat where the request was made.
func (s Source) Is(id string) bool { return id == s.Chat || s.Direct() && id == s.From.ID }

const maxReason = 1000

// Decision is an answer to a request, by whatever route it came.
type Decision struct {
	Choice channels.Choice
	Reason string
	By     Person
}

// Decide applies d to r, which stays Pending while its quorum is short. If d
// has no effect, the error is a [Refusal]. Only a decision in chat needs p to be filled in.
func (p Policy) Decide(r *Request, d Decision, now time.Time) error {
	approve := d.Choice.Approves()
	if err := p.MayDecide(r, d.By, approve); err != nil {
		return err
	}
	switch {
	case r.State != Pending:
		return fmt.Errorf("%w: %s", ErrSettled, Status(r))
	case !now.Before(r.Deadline):
		return fmt.Errorf("%w: %s", ErrSettled, Status(&Request{State: TimedOut}))
	case !approve && d.Choice != channels.Deny, d.Choice == channels.ApproveHour && !r.Grantable,
		d.Choice == channels.ApproveTask && r.Task == nil:
		return ErrNoGrant
	case approve && slices.ContainsFunc(r.Approvals, func(by Person) bool { return by.ID == d.By.ID }):
		return ErrCounted
	}

	d.By.Override = d.By.Override && approve && r.Guarded() // and else there was nothing to override
	d.By.Name = channels.Cut(d.By.Name, maxField)
	if !approve {
		r.State, r.Decided, r.DeniedBy, r.Reason = Denied, now, &d.By, channels.Cut(d.Reason, maxReason)
		return nil
	}
	if r.Approvals = append(r.Approvals, d.By); meetQuorum(r.Approvals, r.Quorum) {
		r.State, r.Decided = Approved, now
	}
	if d.Choice == channels.ApproveTask { // which is offered only where one approval suffices
		r.Task.Until = now.Add(r.Task.For)
	}
	return nil
}

// meetQuorum reports whether approvals meet a quorum. The operator's or a webhook's meets any.
func meetQuorum(approvals []Person, quorum int) bool {
	return len(approvals) >= max(quorum, 1) || slices.ContainsFunc(approvals, func(by Person) bool { return !by.Known() })
}

// StillApproved returns nil if r may start under this policy, given today's
// verdict on its call and its approvers as they are today.
func (p Policy) StillApproved(r *Request, v Verdict, approvers []Person) error {
	switch {
	case v.Outcome == Deny && !v.Unasked:
		return errors.New(v.Why)
	// What was approved to run unconfined may run confined, as when an upgrade brings the sandbox to an older kernel.
	case !p.WithinFence(r.Target.Fence, v.Mode) && !p.WithinFence(r.Target.Fence, shell.Unconfined):
		return errors.New("its confinement has changed since it was approved")
	case len(r.Approvals) == 0 && v.Outcome == Run: // nobody had to be asked, then or now
		return nil
	}
	today := *r
	today.Terms, today.Quorum = v.Terms, p.With(v.Terms).Channel.Approval.Quorum
	counting := slices.DeleteFunc(slices.Clone(approvers), func(by Person) bool { return p.MayDecide(&today, by, true) != nil })
	if !meetQuorum(counting, today.Quorum) {
		return errors.New("those who approved it no longer suffice")
	}
	return nil
}
