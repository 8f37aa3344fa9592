package supervisor

import (
	"context"

	"gateway/channels"
	"gateway/internal/app"
	"gateway/internal/store"
)

// receiver is one channel's way in.
type receiver struct {
	core      app.Core
	channel   string
	connected func(botName string)
}

func (r receiver) Connected(botName string) { r.connected(botName) }

func (r receiver) Receive(ctx context.Context, messages ...channels.Message) error {
	return r.core.Inbox.Receive(ctx, r.channel, messages...)
}

func (r receiver) Press(ctx context.Context, p channels.Press) (channels.PressResult, error) {
	return r.core.Inbox.Press(ctx, r.channel, p)
}

func (r receiver) Recall(ctx context.Context, key string) (string, error) {
	return r.core.Store.Read(ctx).Note("channel:"+r.channel, key)
}

func (r receiver) Remember(ctx context.Context, key, value string) error {
	return r.core.Store.Write(ctx, func(tx *store.Tx) error { return tx.SetNote("channel:"+r.channel, key, value) })
}

func (r receiver) Admitted(ctx context.Context) ([]string, error) {
	g := r.core.Current.Newest()
	ch := g.Channel(r.channel)
	if ch == nil {
		return nil, nil
	}
	gate, err := g.Gate(ctx, ch)
	return gate.Admitted(), err
}
