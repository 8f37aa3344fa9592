package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/broker"
	"gateway/internal/store"
	"gateway/internal/telemetry/metrics"
)

const (
	// patience is how long a message is retried before it gives way to those behind it.
	patience = 24 * time.Hour
	// recheckAfter is how long a delivery waits before it is looked up again, since /stop may have dropped it.
	recheckAfter = 50 * time.Millisecond
	// linger is how long a send that is under way may go on after Serve is told to end.
	linger = 5 * time.Second
)

// Serve sends a channel's stored messages until ctx ends. The broker is told what becomes of cards.
func (o *Outbox) Serve(ctx context.Context, channel string, requests *broker.Broker) {
	l := o.lane(channel)
	if l == nil {
		return
	}
	l.serving.Store(true)
	defer l.serving.Store(false)
	// A send that is under way gets time to finish and be recorded, or the next start would send it again.
	finishing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(linger, cancel) })()

	var wg sync.WaitGroup
	for _, q := range []store.Queue{{Channel: channel}, {Channel: channel, Files: true}} {
		s := sender{Outbox: o, lane: l, broker: requests, finishing: finishing}
		s.trouble = &trouble{queue: q, list: o.stuck, log: o.log, since: map[int64]time.Time{}}
		wg.Go(func() {
			o.store.Drain(ctx, q, func() store.Step {
				c := &chatSender{sender: s, people: map[string]*person{}}
				return func(oldest store.Delivery, grown <-chan struct{}) error { return c.step(ctx, q, oldest, grown) }
			})
		})
	}
	wg.Wait()
}

// Flush returns when the channels being served have nothing left to send, or ctx ends.
func (o *Outbox) Flush(ctx context.Context) {
	for name, l := range *o.lanes.Load() {
		for l.serving.Load() {
			if chats, err := o.store.Read(ctx).WaitingChats(name); err != nil || len(chats) == 0 {
				break
			}
			select {
			case <-o.progress:
			case <-ctx.Done():
				return
			}
		}
	}
}

// sender works off one queue of a channel: its messages, or its files.
type sender struct {
	*Outbox
	lane      *lane
	broker    *broker.Broker
	trouble   *trouble
	finishing context.Context // for a send under way; it ends [linger] after Serve is told to
}

func (s sender) deliver(ctx context.Context, d store.Delivery) error {
	defer s.underWay.Delete(d.ID) // only once it has left the store
	var p parcel
	err := json.Unmarshal([]byte(d.Body), &p)
	var at channels.Posted
	if err == nil {
		at, err = s.persist(ctx, d, p)
		p.thread = s.openThread(d, p, at)
	}
	if err != nil && ctx.Err() != nil {
		return err
	}
	if err != nil {
		metrics.SendFailed(d.Channel)
		s.log.Error("a message failed and will not be retried", where(d), zap.Error(err))
	} else if entry := s.log.Check(zap.DebugLevel, "message sent"); entry != nil {
		entry.Write(where(d))
	}
	return s.store.Insist(s.finishing, func(tx *store.Tx) error {
		tx.After(s.noteProgress)
		return s.settle(tx, d, p, at, err)
	})
}

// settle removes a delivery, and records its outcome for the hook, request or turn that it belongs to.
func (s sender) settle(tx *store.Tx, d store.Delivery, p parcel, at channels.Posted, failure error) error {
	err := tx.RemoveDelivery(d.ID)
	switch {
	case err != nil:
	case p.HookPost != 0:
		err = tx.HookPostSent(p.HookPost, at, p.thread)
	case failure != nil && d.Request != "":
		err = errors.Join(tx.RemoveCardDeliveries(d.Channel, d.Chat, d.Request), s.broker.CardFailed(tx, d.Request, d.Chat))
	case failure != nil && p.File != nil:
		to := Recipient{d.Channel, p.To, p.Direct, p.ReplyTo, d.Turn, d.Person}
		err = s.Say(tx, to, "I could not upload "+channels.Span(p.File.Name)+". Ask for it again, or have the operator see why in the log.")
	case p.Status != "" && at.ID != "":
		err = tx.SetStatusMessage(d.Turn, at.Chat, at.ID)
	case p.IsCard && at.ID != "":
		err = s.broker.CardPosted(tx, d.Request, d.Chat, at)
	}
	if errors.Is(err, store.ErrNotFound) { // the request was pruned
		return nil
	}
	return err
}

func (o *Outbox) noteProgress() {
	select {
	case o.progress <- struct{}{}:
	default:
	}
}

// persist tries until the platform accepts the parcel, or never will.
func (s sender) persist(ctx context.Context, d store.Delivery, p parcel) (at channels.Posted, err error) {
	began, refusals := time.Now(), fileRefusals{lane: s.lane, sent: s.lane.sent.Load()}
	defer s.trouble.ended(d)
	d.Direct = p.Direct // an older row has it only there
	send := func() error {
		return s.lane.paced(ctx, d, func() (err error) {
			s.underWay.Store(d.ID, true)
			if time.Since(began) > recheckAfter {
				if waiting, err := s.store.Read(ctx).IsWaiting(d.ID); !waiting {
					return err
				}
			}
			if p.File != nil {
				return s.upload(ctx, d, p)
			}
			if at, err = s.attempt(d, p); err == nil {
				s.lane.sent.Add(1)
			}
			return err
		})
	}
	err = channels.NewBackoff().Retry(ctx, send, func(err error, pause time.Duration) bool {
		s.underWay.Delete(d.ID)
		waited := time.Since(began)
		if channels.IsHopeless(err) || waited > patience || p.File != nil && refusals.enough(waited) {
			return false
		}
		s.trouble.failed(d, err, pause)
		return true
	})
	return at, err
}

// attempt returns where a new message has landed, or nothing if it edited or skipped one.
func (s sender) attempt(d store.Delivery, p parcel) (channels.Posted, error) {
	if d.Request != "" {
		if wanted, err := s.fillCard(d, &p); !wanted {
			return channels.Posted{}, err
		}
	}
	if p.Status != "" {
		if wanted, err := s.fillStatus(d, &p); !wanted {
			return channels.Posted{}, err
		}
	}
	p.Nonce = strconv.FormatInt(d.Created.UnixMilli(), 36) + strconv.FormatInt(d.ID, 36)
	if editor, ok := s.lane.adapter.(channels.Editor); ok && p.Replaces != nil {
		err := editor.Edit(s.finishing, *p.Replaces, p.Outgoing)
		if !channels.IsHopeless(err) || p.IsCard {
			return channels.Posted{}, err
		}
		// The draft is gone, and the answer must still arrive.
	} else if p.Replaces != nil && p.IsCard {
		return channels.Posted{}, nil
	}
	return s.lane.adapter.Send(s.finishing, p.Outgoing)
}

// fillCard draws the card as its request now stands. It reports false if there is nothing
// to send, as when the request was settled before its card was posted.
func (s sender) fillCard(d store.Delivery, p *parcel) (wanted bool, err error) {
	r, err := s.store.Read(s.finishing).Request(d.Request)
	i := slices.IndexFunc(r.Cards, func(c approval.Posting) bool { return c.To == d.Chat })
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return false, err
	case i < 0:
		return false, nil
	case !p.IsCard:
		return r.State == approval.Pending, nil
	}
	card := approval.Card(&r)
	if !s.lane.fitsCard(card.Command) {
		card.Command = ""
		card.Fields = append(card.Fields, channels.Field{Label: "Command", Value: "too long for a card; it is in the messages before this one"})
	}
	p.Card = &card
	if posted := r.Cards[i]; posted.MessageID != "" {
		p.Replaces = &channels.Posted{Chat: posted.Chat, ID: posted.MessageID}
	}
	if p.Replaces == nil && r.State != approval.Pending {
		return false, nil
	}
	card.Link = s.lane.linkTo(s.finishing, r.Source, r.Cards[i])
	if p.Replaces == nil {
		card.Notify = s.lane.toNotify(s.finishing, &r, r.Cards[i])
	}
	return true, nil
}

func where(d store.Delivery) zap.Field {
	return zap.Inline(zap.DictObject(zap.String("channel", d.Channel), zap.String("chat", d.Chat), zap.Int64("turn", d.Turn)))
}
