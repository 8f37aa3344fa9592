// Package foreground runs the gateway without a daemon, for `gateway run` and `gateway chat`.
//
// Start at [Open]. The terminal is the only channel, the store is in memory, and
// nothing is kept afterwards.
package foreground

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/terminal"
	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/app"
	"gateway/internal/app/generation"
	"gateway/internal/store"
	"gateway/internal/tools"
	"gateway/internal/turn"
)

// Options are what `gateway run` and `gateway chat` start with.
type Options struct {
	Config   *config.Config
	Terminal *terminal.Terminal
	Log      *zap.Logger
	Mask     *secret.Masker // the one that Log writes through
	Cast
}

// Host is a running core. It is a [workflow.Host], for one goroutine at a time.
type Host struct {
	core     app.Core
	terminal *terminal.Terminal
	channel  *config.Channel // as the config has it, whatever the agents are given
	agent    string          // answers a question that names none
	scratch  *Scratch
	stop     context.CancelFunc
	running  sync.WaitGroup

	asked   int
	awaited sync.Map // by a message's key, the function to tell of its end
}

// Open starts the core, and loads the tools that the first answer needs.
func Open(ctx context.Context, o Options) (*Host, error) {
	scratch, err := NewScratch(ctx, o.Config, o.Config.Terminal, o.Log)
	if err != nil {
		return nil, err
	}
	st, err := store.OpenMemory(ctx)
	if err != nil {
		scratch.Close()
		return nil, fmt.Errorf("cannot open the store: %w", err)
	}
	h := &Host{
		core: app.New(st, scratch.Places, o.Mask, o.Log), terminal: o.Terminal, channel: o.Config.Terminal,
		scratch: scratch,
	}
	h.core.Workers.OnEnd = func(end turn.Ended) {
		if tell, ok := h.awaited.LoadAndDelete(end.Key); ok {
			tell.(func(turn.Ended))(end)
		}
	}

	options := o.toolOptions()
	options.Home, options.Log = filepath.Join(scratch.Places.Dir, "tools"), o.Log
	box := tools.Open(o.Config, options)
	for _, notice := range box.Notices() {
		h.Note(notice)
	}
	cfg, err := o.configure(ctx, o.Config, box, h.Note)
	if err != nil {
		box.Close()
		scratch.Close()
		return nil, errors.Join(err, st.Close())
	}
	h.agent = cfg.Agents[0].Key
	h.core.Use(cfg, generation.Machine(true), map[string]channels.Adapter{h.channel.Name: o.Terminal}, box)

	// The core outlives an interruption, which is carried out as /stop.
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	h.stop = stop
	h.running.Go(func() { h.core.Serve(life) })
	h.running.Go(func() { h.core.Outbox.Serve(life, h.channel.Name, h.core.Broker) })
	return h, nil
}

// Close ends every child process, and removes the environments and the scratch folder.
func (h *Host) Close() {
	h.stop()
	h.running.Wait()
	h.core.Close()
	h.scratch.Close()
	if err := h.core.Store.Close(); err != nil {
		h.core.Log.Warn("the store did not close cleanly", zap.Error(err))
	}
}

// Note shows a line on standard error.
func (h *Host) Note(text string) { h.terminal.Note(h.core.Mask.Mask(text)) }
