// Package app assembles all that lies between the adapters and the runners.
//
// Start at [New]. The daemon and the terminal run the same core, so a call meets
// the same policy in both. Connections and config files are their business.
package app

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/app/generation"
	"gateway/internal/broker"
	"gateway/internal/execute"
	"gateway/internal/inbox"
	"gateway/internal/outbox"
	"gateway/internal/store"
	"gateway/internal/telemetry/stuck"
	"gateway/internal/tools"
	"gateway/internal/turn"
	"gateway/shell/target"
)

const (
	flushTimeout    = 5 * time.Second
	teardownTimeout = 15 * time.Second
)

// Core is the parts that every message passes through.
type Core struct {
	Store    *store.Store
	Current  *generation.Current
	Inbox    *inbox.Inbox
	Workers  *turn.Workers
	Executor *execute.Executor
	Broker   *broker.Broker
	Outbox   *outbox.Outbox
	Places   *target.Pool
	Stuck    *stuck.List
	Mask     *secret.Masker
	Log      *zap.Logger
}

// New returns a core, which needs a config from [Core.Use] before all else.
func New(s *store.Store, places target.Options, mask *secret.Masker, log *zap.Logger) Core {
	c := Core{
		Store: s, Current: &generation.Current{},
		Places: target.NewPool(places), Stuck: stuck.New(mask, log), Mask: mask, Log: log,
	}
	c.Outbox = outbox.New(s, mask, c.Stuck, log)
	c.Broker = broker.New(s, c.Outbox, func() *config.Config { return c.Current.Newest().Config }, log)
	c.Executor = &execute.Executor{Current: c.Current, Broker: c.Broker, Places: c.Places, Mask: mask, Spool: s.Scratch()}
	c.Workers = &turn.Workers{Store: s, Current: c.Current, Executor: c.Executor, Outbox: c.Outbox, Log: log}
	c.Inbox = &inbox.Inbox{Store: s, Current: c.Current, Broker: c.Broker, Outbox: c.Outbox, Workers: c.Workers, Mask: mask, Log: log}
	return c
}

// Use makes cfg the newest config. Nothing in it can fail.
func (c Core) Use(cfg *config.Config, machine approval.Machine, adapters map[string]channels.Adapter, box *tools.Box) {
	c.Mask.Add(cfg.Secrets...)
	c.Outbox.Use(adapters)
	c.Current.Swap(&generation.Generation{
		Config: cfg, Machine: machine, Adapters: adapters, Tools: box, Store: c.Store, Mask: c.Mask, Log: c.Log,
	})
	c.Places.Retire(cfg)
}

// Serve works until ctx ends, and returns once the turns have drained and their replies have left.
func (c Core) Serve(ctx context.Context) {
	var wg sync.WaitGroup
	wg.Go(func() { c.Broker.Expire(ctx) })
	wg.Go(func() {
		if err := c.Places.Sweep(ctx, c.Current.Newest().Config); err != nil && ctx.Err() == nil {
			c.Log.Warn("environments from an earlier run could not be removed", zap.Error(err))
		}
	})
	c.Workers.Run(ctx)
	wg.Wait()

	flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	c.Outbox.Flush(flushing)
}

// Close removes the environments and closes the tools, once [Core.Serve] has returned.
func (c Core) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), teardownTimeout)
	defer cancel()
	if err := c.Places.Close(ctx); err != nil {
		c.Log.Warn("an environment could not be removed; the next start will try again", zap.Error(err))
	}
	c.Current.Close()
}
