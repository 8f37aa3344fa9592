package approval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
	"gateway/internal/store"
	"gateway/internal/telemetry/metrics"
)

// MaxPending is how many of one person's requests may wait at once.
const MaxPending = 20

// ErrTooManyPending reports that a person has [MaxPending] requests waiting.
var ErrTooManyPending = fmt.Errorf("you already have %d requests waiting for approval; have some decided, or /stop them", MaxPending)

// Courier queues messages in the transaction that causes them.
type Courier interface {
	// Tell writes to the place where a request was made.
	Tell(tx *store.Tx, r *store.Request, markdown string) error
	// ShowCard has one copy of a request's card posted, or brought up to date.
	ShowCard(tx *store.Tx, r *store.Request, card store.Card) error
}

// Broker carries requests through their life. Each change to a request passes
// through it, and leaves an audit entry in the same transaction.
type Broker struct {
	store   *store.Store
	courier Courier
	config  func() *config.Config
	log     *zap.Logger
}

// NewBroker returns a Broker that follows the newest config.
func NewBroker(s *store.Store, courier Courier, newest func() *config.Config, log *zap.Logger) *Broker {
	return &Broker{store: s, courier: courier, config: newest, log: log}
}

// Open stores a new request as its verdict has it: started, denied, or pending and announced.
func (b *Broker) Open(tx *store.Tx, p Policy, v Verdict, r *store.Request) error {
	r.Created, r.Why = time.Now(), v.Why
	switch v.Outcome {
	case Ask:
		return b.ask(tx, p, v, r)
	case Run:
		r.State = store.Started
	default:
		r.State = store.Denied
	}
	if err := tx.AddRequest(r); err != nil {
		return err
	}
	return b.record(tx, r, string(r.State), r.Origin.User)
}

func (b *Broker) ask(tx *store.Tx, p Policy, v Verdict, r *store.Request) error {
	if n, err := tx.CountPending(r.Origin.Channel, r.Origin.User); err != nil {
		return err
	} else if n >= MaxPending {
		return ErrTooManyPending
	}
	route, settings := p.Route(), p.Channel.Approval
	r.State, r.Backend, r.Grantable = store.Pending, string(route.Backend), v.Grantable
	r.Deadline, r.Quorum = r.Created.Add(settings.Timeout), max(settings.Quorum, 1)
	r.Cards, r.Spare = cardsFor(r.Origin, route.Chats, p.IsPerson), route.Spare
	if err := tx.AddRequest(r); err != nil {
		return err
	}
	if notice := waitingNotice(p, r, v.Advice); notice != "" {
		if err := b.courier.Tell(tx, r, notice); err != nil {
			return err
		}
	}
	return errors.Join(b.record(tx, r, "requested", r.Origin.User), b.announce(tx, r))
}

// cardsFor puts a card that goes to the requester's own chat in their thread.
func cardsFor(o store.Origin, chats []string, isPerson func(string) bool) []store.Card {
	var cards []store.Card
	for _, to := range chats {
		card := store.Card{To: to, Direct: isPerson(to)}
		if isOrigin(o, to) {
			card.Thread = o.Thread
		}
		cards = append(cards, card)
	}
	return cards
}

func isOrigin(o store.Origin, to string) bool { return to == o.Chat || o.Direct && to == o.User }

// waitingNotice tells the requester who is being asked, unless they can see the card.
func waitingNotice(p Policy, r *store.Request, advice string) string {
	if slices.ContainsFunc(r.Cards, func(c store.Card) bool { return isOrigin(r.Origin, c.To) }) {
		return channels.Escape(advice)
	}
	notice := fmt.Sprintf("Waiting up to %s for approval from %s. Request %s.",
		Duration(p.Channel.Approval.Timeout), channels.Escape(p.DescribeApprovers()), channels.Span(r.ID))
	if Backend(r.Backend) == Queue {
		notice += " " + queueAdvice(r)
	}
	if advice != "" {
		notice += "\n\n" + channels.Escape(advice)
	}
	return notice
}

func queueAdvice(r *store.Request) string {
	return "It can be decided in the console, or on the server with " + channels.Span("gateway approvals approve "+r.ID) + "."
}

// announce brings every view of r outside the store up to date.
func (b *Broker) announce(tx *store.Tx, r *store.Request) error {
	return errors.Join(b.refreshCards(tx, r), b.queueNotification(tx, r))
}

// move is the one way that a stored request changes state.
func (b *Broker) move(tx *store.Tx, r *store.Request, to store.RequestState, actor string) error {
	from := r.State
	r.State = to
	if err := tx.SaveRequest(r, from); err != nil {
		return err
	}
	if from == store.Pending {
		tx.After(func() { metrics.Decided(string(to), time.Since(r.Created)) })
	}
	if from == store.Pending || to == store.Cancelled {
		if err := b.announce(tx, r); err != nil {
			return err
		}
	}
	return b.record(tx, r, string(to), actor)
}

// Start marks an approved request as started, and returns it as stored. The
// call may be made once the transaction has been committed, and never again.
func (b *Broker) Start(tx *store.Tx, id string) (store.Request, error) {
	r, err := tx.LockRequest(id)
	if err != nil {
		return r, err
	}
	if r.State != store.Approved {
		return r, store.ErrRequestMoved
	}
	return r, b.move(tx, &r, store.Started, r.Origin.User)
}

// Finish records how a started request ended. A nil result means that nobody knows.
func (b *Broker) Finish(tx *store.Tx, id string, result *store.Result) error {
	r, err := tx.LockRequest(id)
	if err != nil || r.State != store.Started && r.State != store.Approved {
		return err
	}
	if r.Result = result; result == nil {
		return b.move(tx, &r, store.Unknown, r.Origin.User)
	}
	return b.move(tx, &r, store.Finished, r.Origin.User)
}

// Cancel withdraws a request, unless it has started or is settled.
func (b *Broker) Cancel(tx *store.Tx, id, actor, reason string) error {
	r, err := tx.LockRequest(id)
	if err != nil || r.State != store.Pending && r.State != store.Approved {
		return err
	}
	r.Reason = reason
	return b.move(tx, &r, store.Cancelled, actor)
}

// Expire times out requests at their deadlines, until ctx ends.
func (b *Broker) Expire(ctx context.Context) {
	b.store.Follow(ctx, store.RequestAsked, func([]string, bool) (time.Time, error) {
		id, deadline, err := b.store.Read(ctx).MostUrgent()
		if errors.Is(err, store.ErrNotFound) {
			return time.Time{}, nil
		}
		if err != nil || time.Now().Before(deadline) {
			return deadline, err
		}
		return deadline, b.store.Write(ctx, func(tx *store.Tx) error {
			r, err := tx.LockRequest(id)
			if err != nil || r.State != store.Pending {
				return err
			}
			return b.move(tx, &r, store.TimedOut, "")
		})
	})
}
