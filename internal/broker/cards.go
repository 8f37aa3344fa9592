package broker

import (
	"errors"
	"slices"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/store"
)

func (b *Broker) refreshCards(tx *store.Tx, r *approval.Request) error {
	for _, card := range r.Cards {
		if err := b.courier.ShowCard(tx, r, card); err != nil {
			return err
		}
	}
	return nil
}

// CardPosted records where the card that was addressed to a chat or user has landed.
func (b *Broker) CardPosted(tx *store.Tx, id, to string, at channels.Posted) error {
	r, err := tx.LockRequest(id)
	if err != nil {
		return err
	}
	for i, card := range r.Cards {
		if card.To == to {
			r.Cards[i].Chat, r.Cards[i].MessageID = at.Chat, at.ID
		}
	}
	return tx.SaveRequest(&r, r.State)
}

// CardFailed records that a card cannot be delivered. When that leaves a
// pending request with none, the spare chats are tried, and then the queue.
func (b *Broker) CardFailed(tx *store.Tx, id, to string) error {
	r, err := tx.LockRequest(id)
	if err != nil || r.State != approval.Pending {
		return err
	}
	r.Cards = slices.DeleteFunc(r.Cards, func(c approval.Posting) bool { return c.To == to })
	var next error
	switch {
	case len(r.Cards) > 0:
	case len(r.Spare) > 0:
		r.Cards, r.Spare = r.Source.Postings(r.Spare, func(string) bool { return true }), nil
		next = b.refreshCards(tx, &r)
	case b.config().Gateway.ControlPlane:
		r.Backend, r.Advice = approval.Queue, "I could not deliver the approval card, so the request waits in the queue."
		next = b.courier.ShowWaiting(tx, &r)
	default:
		r.Reason = "the approval card could not be delivered"
		return b.move(tx, &r, approval.Cancelled, "")
	}
	return errors.Join(next, tx.SaveRequest(&r, approval.Pending))
}
