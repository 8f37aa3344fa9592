package broker

import (
	"errors"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/store"
	"gateway/routing"
)

// Why a claim's code has no effect.
var (
	ErrNoClaim    = errors.New("no such code")
	ErrNotAsOwner = errors.New("this code makes its holder the channel's owner, so it needs --owner; " +
		"to run their command and no more, see `gateway approvals list`")
	ErrHasOperator = errors.New("the channel has got an operator or approvers since this code was given, so nothing was changed")
)

// advise returns, as Markdown, what the maker of a pending request should know beside the fact that it waits.
// On a channel that awaits its first operator, that is the line that makes them the owner.
func advise(tx *store.Tx, p approval.Policy, v approval.Verdict, r *approval.Request) (string, error) {
	if v.Advice != approval.NoOperator || !p.AwaitsOperator() {
		return channels.Escape(v.Advice), nil
	}
	claim := store.Claim{Pairing: routing.NewCode(r.Source.Channel, r.Source.From, r.Created), Request: r.ID, Expires: r.Deadline}
	if least := r.Created.Add(routing.CodeLife); claim.Expires.Before(least) {
		claim.Expires = least
	}
	return "I have no owner yet. If you run me, this line on the server makes you the owner and approves the request. " +
		"Your direct messages then need no approval.\n" + channels.Code("gateway pair approve "+claim.Code+" --owner"), tx.AddClaim(claim)
}

// Claimed is what came of a claim.
type Claimed struct {
	Owner    routing.Pairing
	Request  approval.Request // it has no ID if it is no longer stored
	Approved bool             // by the claim, since it was still pending
}

// Claim makes the holder of a claim's code the owner, and approves their request if it is still pending.
// The code must be of the given channel, unless that is empty. After an error, tx must not be committed.
func (b *Broker) Claim(tx *store.Tx, channel, code string, asOwner bool, now time.Time) (Claimed, error) {
	taken, err := tx.TakeClaims(func(c store.Claim) bool {
		return c.HasCode(code) && now.Before(c.Expires) && (channel == "" || channel == c.Channel)
	})
	switch {
	case err != nil:
		return Claimed{}, err
	case len(taken) == 0:
		return Claimed{}, ErrNoClaim
	case !asOwner:
		return Claimed{}, ErrNotAsOwner
	}
	claim := taken[0]
	if err := stillUnclaimed(tx, b.config(), claim.Channel); err != nil {
		return Claimed{}, err
	}
	done := Claimed{Owner: claim.Pairing}
	done.Owner.Code, done.Owner.Owner, done.Owner.Created = "", true, now
	_, err = tx.TakeClaims(func(rival store.Claim) bool { return rival.Channel == claim.Channel })
	if err := errors.Join(err, Pair(tx, done.Owner)); err != nil {
		return Claimed{}, err
	}

	yes := approval.Decision{Choice: channels.Approve, By: approval.Person{Via: approval.ViaControl}}
	done.Request, err = b.DecideIn(tx, claim.Request, approval.Policy{}, yes)
	if done.Approved = err == nil; errors.Is(err, approval.ErrSettled) || errors.Is(err, approval.ErrNoRequest) {
		err = nil
	}
	return done, err
}

// Pair stores a pairing that the operator has approved, with its audit entry.
func Pair(tx *store.Tx, p routing.Pairing) error {
	entry := store.AuditEntry{Kind: "paired", Channel: p.Channel, Actor: string(approval.ViaControl)}
	return errors.Join(tx.SavePairing(p), tx.Audit(entry, p))
}

// stillUnclaimed keeps an old code from displacing whoever has been put in charge since.
func stillUnclaimed(tx *store.Tx, cfg *config.Config, channel string) error {
	ch := cfg.Channel(channel)
	if ch == nil {
		return ErrNoClaim
	}
	pairings, err := tx.Pairings(channel)
	// Such a code is given only while the listener is on loopback, and that cannot change without a restart.
	if err == nil && !routing.NewGate(cfg, ch, approval.Machine{Loopback: true}, pairings).AwaitsOperator() {
		return ErrHasOperator
	}
	return err
}
