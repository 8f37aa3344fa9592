package broker

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/store"
	"gateway/internal/wait"
)

const (
	webhookTimeout = 15 * time.Second
	webhookPoll    = 5 * time.Second
)

// ServeWebhooks puts each pending request of that back end to its webhook, until ctx ends.
func (b *Broker) ServeWebhooks(ctx context.Context) {
	var (
		wg     sync.WaitGroup
		asking sync.Map // request ids
	)
	defer wg.Wait()
	b.store.Follow(ctx, store.RequestAsked, func(ids []string, everything bool) (time.Time, error) {
		requests, err := b.askedRequests(ctx, ids, everything)
		for _, r := range requests {
			if r.State != approval.Pending || r.Backend != approval.Webhook {
				continue
			}
			if _, busy := asking.LoadOrStore(r.ID, nil); !busy {
				wg.Go(func() {
					defer asking.Delete(r.ID)
					b.askWebhook(ctx, r.ID)
				})
			}
		}
		return time.Time{}, err
	})
}

func (b *Broker) askedRequests(ctx context.Context, ids []string, everything bool) ([]approval.Request, error) {
	if everything {
		return b.store.Read(ctx).PendingRequests()
	}
	var requests []approval.Request
	for _, id := range ids {
		r, err := b.store.Read(ctx).Request(id)
		if err != nil {
			return nil, err
		}
		requests = append(requests, r)
	}
	return requests, nil
}

// askWebhook posts a request once, and then polls for as long as it is pending.
func (b *Broker) askWebhook(ctx context.Context, id string) {
	for {
		r, err := b.store.Read(ctx).Request(id)
		if err == nil && r.State != approval.Pending {
			return
		}
		if err == nil {
			err = b.consultWebhook(ctx, &r)
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, approval.ErrSettled) {
			b.log.Warn("no answer from the approval webhook; it will be polled again", zap.String("request", id), zap.Error(err))
		}
		if !wait.Sleep(ctx, webhookPoll) {
			return
		}
	}
}

func (b *Broker) consultWebhook(ctx context.Context, r *approval.Request) error {
	answer, err := b.callWebhook(ctx, r)
	switch {
	case ctx.Err() != nil || err != nil && r.Announced:
		return err
	case err != nil:
		b.log.Error("the approval webhook failed, so the request is denied", zap.String("request", r.ID), zap.Error(err))
		answer = webhookAnswer{Status: "denied", Reason: "the approval webhook failed: " + err.Error()}
	}
	if choice, decided := answer.choice(); decided {
		by := approval.Person{Via: approval.ViaWebhook, Name: answer.Approver}
		_, err := b.Decide(ctx, r.ID, approval.Policy{}, approval.Decision{Choice: choice, Reason: answer.Reason, By: by})
		return err
	}
	if r.Announced {
		return nil
	}
	return b.store.Write(ctx, func(tx *store.Tx) error {
		stored, err := tx.LockRequest(r.ID)
		if err != nil {
			return err
		}
		stored.Announced = true
		return tx.SaveRequest(&stored, stored.State)
	})
}

func (b *Broker) callWebhook(ctx context.Context, r *approval.Request) (answer webhookAnswer, err error) {
	p := approval.Policy{Config: b.config()}
	if p.Channel = p.Config.Channel(r.Source.Channel); p.Channel == nil || p.Route().Backend != approval.Webhook {
		return answer, errors.New("the channel no longer has one")
	}
	c := call{method: http.MethodPost, url: p.Route().URL, id: r.ID, secret: p.Channel.Approval.WebhookSecret, timeout: webhookTimeout}
	if r.Announced {
		c.method = http.MethodGet
		c.url, err = url.JoinPath(c.url, r.ID)
	} else {
		c.body, err = json.Marshal(Announce(r))
	}
	if err != nil {
		return answer, channels.WithoutURL(err)
	}
	body, err := c.do(ctx)
	if err == nil && json.Unmarshal(body, &answer) != nil {
		answer = webhookAnswer{} // a bare "OK" only acknowledges
	}
	return answer, err
}

type webhookAnswer struct {
	Approved *bool  `json:"approved"`
	Status   string `json:"status"`
	Reason   string `json:"reason"`
	Approver string `json:"approver"`
}

// choice approves only if nothing in the answer says otherwise.
func (a webhookAnswer) choice() (choice channels.Choice, decided bool) {
	status := strings.ToLower(a.Status)
	switch {
	case status == "pending":
		return "", false
	case a.Approved != nil && !*a.Approved, status == "denied", status == "deny", status == "rejected", status == "no":
		return channels.Deny, true
	case a.Approved != nil, status == "approved", status == "approve", status == "yes":
		return channels.Approve, true
	}
	return "", false
}
