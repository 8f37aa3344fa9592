package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"

	"gateway/approval"
	"gateway/internal/store"
)

const (
	// notifications is the outbox channel for approval_notify_url. Its chats are the real channels' names.
	notifications = ":notify"
	notifyTimeout = 10 * time.Second
)

// notification is what approval_notify_url is sent.
type notification struct {
	Announcement
	Status approval.State `json:"status"`
}

func (b *Broker) queueNotification(tx *store.Tx, r *approval.Request) error {
	ch := b.config().Channel(r.Source.Channel)
	if ch == nil || ch.Approval.NotifyURL == "" || r.State != approval.Pending && r.State != approval.TimedOut {
		return nil
	}
	body, err := json.Marshal(notification{Announce(r), r.State})
	if err != nil {
		return err
	}
	return tx.AddDelivery(store.Delivery{Channel: notifications, Chat: ch.Name, Turn: r.Turn, Request: r.ID, Body: string(body)})
}

// ServeNotifications tells each approval_notify_url of new and timed-out requests, until ctx ends.
func (b *Broker) ServeNotifications(ctx context.Context) {
	b.store.Deliver(ctx, notifications, func(d store.Delivery) error {
		if err := b.notify(ctx, d); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			b.log.Error("approval_notify_url was not told of a request", zap.String("channel", d.Chat), zap.String("request", d.Request), zap.Error(err))
		}
		return b.store.Write(ctx, func(tx *store.Tx) error { return tx.RemoveDelivery(d.ID) })
	})
}

func (b *Broker) notify(ctx context.Context, d store.Delivery) error {
	ch := b.config().Channel(d.Chat)
	if ch == nil || ch.Approval.NotifyURL == "" {
		return nil
	}
	c := call{
		method: http.MethodPost, url: ch.Approval.NotifyURL, id: fmt.Sprintf("%s-%d", d.Request, d.ID),
		body: []byte(d.Body), secret: ch.Approval.WebhookSecret, timeout: notifyTimeout,
	}
	_, err := backoff.Retry(ctx, func() ([]byte, error) { return c.do(ctx) }, backoff.WithMaxTries(3))
	return err
}
