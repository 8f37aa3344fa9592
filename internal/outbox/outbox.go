// Package outbox gets stored replies and cards to their platforms.
//
// Start at [Outbox.Say], which queues a message in the transaction that caused
// it, and [Outbox.Serve], which sends it: in order for each person in a chat,
// within that person's share of the platform's limits, and until it is accepted
// or never can be. Files wait in a queue of their own. A [Draft] is
// the exception: it is not stored, and yields to all that is.
package outbox

import (
	"encoding/json"
	"maps"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"gateway/approval"
	"gateway/channels"
	"gateway/config/secret"
	"gateway/internal/store"
	"gateway/internal/telemetry/stuck"
)

// Outbox is the way out for all channels. It is safe for concurrent use.
type Outbox struct {
	store    *store.Store
	mask     *secret.Masker
	stuck    *stuck.List
	log      *zap.Logger
	lanes    atomic.Pointer[map[string]*lane]
	progress chan struct{}       // a delivery has left the store
	memory   *semaphore.Weighted // for uploads
	underWay sync.Map            // the ids of deliveries that the platform has been given, and has not refused
}

// New returns an Outbox with no channels.
func New(s *store.Store, mask *secret.Masker, stuck *stuck.List, log *zap.Logger) *Outbox {
	o := &Outbox{store: s, mask: mask, stuck: stuck, log: log, progress: make(chan struct{}, 1), memory: semaphore.NewWeighted(uploadMemory)}
	o.lanes.Store(&map[string]*lane{})
	return o
}

// DropUnsent is [store.Tx.DropUnsent], and returns how many it has kept from being sent.
// One that is already on its way to the platform will arrive, and is not counted.
func (o *Outbox) DropUnsent(tx *store.Tx, channel, chat, person string, conversation int64) (dropped int, _ error) {
	ids, err := tx.DropUnsent(channel, chat, person, conversation)
	for _, id := range ids {
		if _, tooLate := o.underWay.Load(id); !tooLate {
			dropped++
		}
	}
	return dropped, err
}

// Use sets each channel's adapter. One that stays keeps its pace.
func (o *Outbox) Use(adapters map[string]channels.Adapter) {
	lanes := maps.Clone(*o.lanes.Load())
	maps.DeleteFunc(lanes, func(name string, l *lane) bool { return adapters[name] != l.adapter })
	for name, adapter := range adapters {
		if lanes[name] == nil {
			lanes[name] = newLane(adapter)
		}
	}
	o.lanes.Store(&lanes)
}

func (o *Outbox) lane(channel string) *lane { return (*o.lanes.Load())[channel] }

// Recipient is where an answer goes.
type Recipient struct {
	Channel string
	channels.Address
	Direct  bool
	ReplyTo string
	Turn    int64
	Person  string // whose share of the outbox it uses
}

// To addresses an answer to where a question was asked.
func To(s approval.Source, turn int64) Recipient {
	return Recipient{s.Channel, channels.Address{Chat: s.Chat, Thread: s.Thread}, s.Direct(), s.ReplyTo, turn, s.From.ID}
}

// parcel is the body of a stored delivery.
type parcel struct {
	channels.Outgoing
	Direct    bool             `json:"direct,omitempty"`
	continues bool             // see [store.Delivery]
	Replaces  *channels.Posted `json:"replaces,omitempty"`
	// IsCard has the card drawn when it is sent, as its request then stands.
	IsCard bool `json:"is_card,omitempty"`
	// Status has the turn's status message drawn when it is sent.
	Status StatusUpdate `json:"status,omitempty"`
	// HookPost is the stored post that it shows, and ThreadTitle that of a thread to open under it.
	HookPost    int64            `json:"hook_post,omitempty"`
	ThreadTitle string           `json:"thread_title,omitempty"`
	thread      channels.Address // once it is open
}

// Say queues Markdown, as one message or several.
func (o *Outbox) Say(tx *store.Tx, to Recipient, markdown string) error {
	return o.Replace(tx, to, nil, markdown)
}

// Replace is [Outbox.Say], with the first message taking the place of a draft, if there is one.
func (o *Outbox) Replace(tx *store.Tx, to Recipient, draft *channels.Posted, markdown string) error {
	return o.say(tx, to, draft, markdown, "")
}

func (o *Outbox) say(tx *store.Tx, to Recipient, draft *channels.Posted, markdown, request string) error {
	l := o.lane(to.Channel)
	if l == nil {
		o.log.Warn("a message is dropped, since its channel is no longer in the config", zap.String("channel", to.Channel), zap.Int64("turn", to.Turn))
		return nil
	}
	markdown = o.mask.Mask(markdown)
	parts := l.adapter.Format(markdown)
	if len(parts) == 0 { // marks with nothing in them are still an answer
		parts = l.adapter.Format(channels.Escape(markdown))
	}
	for i, part := range parts {
		p := parcel{Outgoing: channels.Outgoing{Text: &part}, continues: i < len(parts)-1 || request != ""}
		if i == 0 {
			p.Replaces = draft
		}
		if err := add(tx, to, p, request, store.File{}); err != nil {
			return err
		}
	}
	return nil
}

// Tell implements [broker.Courier].
func (o *Outbox) Tell(tx *store.Tx, r *approval.Request, text string) error {
	return o.Say(tx, To(r.Source, r.Turn), channels.Escape(text))
}

// ShowCard implements [broker.Courier]. A command that is too long for the
// card goes ahead of it, and the card is posted only if all of that arrives.
func (o *Outbox) ShowCard(tx *store.Tx, r *approval.Request, card approval.Posting) error {
	to := Recipient{Channel: r.Source.Channel, Address: channels.Address{Chat: card.To, Thread: card.Thread}, Direct: card.Direct, Turn: r.Turn}
	to.Person = r.Source.From.ID
	isNew := r.State == approval.Pending && len(r.Approvals) == 0
	// A card is drawn when it is sent, so one update behind the one that may be under way is enough.
	if r.Task.Open() && r.Task.Count > 0 {
		if waiting, err := tx.CardDeliveries(to.Channel, to.Chat, r.ID); err != nil || waiting > 1 {
			return err
		}
	}
	if l := o.lane(to.Channel); isNew && l != nil && !l.fitsCard(r.Subject()) {
		text := "The command of request " + channels.Span(r.ID) + ":\n" + channels.Code(r.Subject())
		if err := o.say(tx, to, nil, text, r.ID); err != nil {
			return err
		}
	}
	return add(tx, to, parcel{IsCard: true}, r.ID, store.File{})
}

func add(tx *store.Tx, to Recipient, p parcel, request string, file store.File) error {
	p.To, p.ReplyTo, p.Direct = to.Address, to.ReplyTo, to.Direct
	body, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return tx.AddDelivery(store.Delivery{
		Channel: to.Channel, Chat: to.Chat, Direct: to.Direct, Person: to.Person, Turn: to.Turn, Request: request,
		Body: string(body), File: file, Continues: p.continues,
		Droppable: request == "" && p.HookPost == 0 && p.Replaces == nil && (p.Text != nil || p.File != nil),
	})
}
