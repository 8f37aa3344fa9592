package supervisor

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/outbox"
	"gateway/internal/store"
	"gateway/internal/tools"
	"gateway/internal/turn"
	"gateway/routing"
	"gateway/shell/environment"
)

const (
	flushTimeout    = 5 * time.Second
	teardownTimeout = 15 * time.Second
)

// core is all between the adapters and the runners. The daemon and the terminal run the same one.
type core struct{ *turn.Engine }

func newCore(s *store.Store, places environment.Options, mask *config.Masker, log *zap.Logger) core {
	routers, out := &turn.Routers{}, outbox.New(s, mask, log)
	newest := func() *config.Config { return routers.Newest().Config }
	return core{&turn.Engine{
		Store: s, Outbox: out, Broker: approval.NewBroker(s, out, newest, log),
		Places: environment.NewPool(places), Mask: mask, Log: log, Routers: routers,
	}}
}

// use makes cfg the newest config. Nothing in it can fail.
func (c core) use(cfg *config.Config, host approval.Host, adapters map[string]channels.Adapter, box *tools.Box) {
	c.Mask.Add(cfg.Secrets...)
	c.Outbox.Use(adapters)
	c.Routers.Swap(&routing.Router{Config: cfg, Host: host, Adapters: adapters, Tools: box, Store: c.Store, Log: c.Log})
	c.Places.Retire(cfg)
}

// run works until ctx ends, and returns once the turns have drained and their replies have left.
func (c core) run(ctx context.Context) {
	var wg sync.WaitGroup
	wg.Go(func() { c.Broker.Expire(ctx) })
	wg.Go(func() {
		if err := c.Places.Sweep(ctx); err != nil && ctx.Err() == nil {
			c.Log.Warn("environments from an earlier run could not be removed", zap.Error(err))
		}
	})
	c.Run(ctx)
	wg.Wait()

	flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	c.Outbox.Flush(flushing)
}

func (c core) close() {
	ctx, cancel := context.WithTimeout(context.Background(), teardownTimeout)
	defer cancel()
	if err := c.Places.Close(ctx); err != nil {
		c.Log.Warn("an environment could not be removed; the next start will try again", zap.Error(err))
	}
	c.Routers.Close()
}

// receiver is one channel's way in.
type receiver struct {
	core      core
	channel   string
	connected func(botName string)
}

func (r receiver) Connected(botName string) { r.connected(botName) }

func (r receiver) Receive(ctx context.Context, messages ...channels.Message) error {
	return r.core.Receive(ctx, r.channel, messages...)
}

func (r receiver) Press(ctx context.Context, p channels.Press) (channels.PressResult, error) {
	return r.core.Press(ctx, r.channel, p)
}

func (r receiver) Recall(ctx context.Context, key string) (string, error) {
	return r.core.Store.Read(ctx).Note("channel:"+r.channel, key)
}

func (r receiver) Remember(ctx context.Context, key, value string) error {
	return r.core.Store.Write(ctx, func(tx *store.Tx) error { return tx.SetNote("channel:"+r.channel, key, value) })
}
