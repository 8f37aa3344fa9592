package supervisor

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/channels/terminal"
	"gateway/config"
	"gateway/internal/store"
	"gateway/internal/tools"
	"gateway/internal/turn"
	"gateway/shell/local"
)

// LocalOptions are what `gateway run` and `gateway chat` start with.
type LocalOptions struct {
	Config   *config.Config
	Terminal *terminal.Terminal
	Log      *zap.Logger
	Mask     *config.Masker // the one that Log writes through
	Cast
}

// Local is the daemon's core with a terminal as its only channel, and nothing
// kept once it is closed. It is a [workflow.Host], for one goroutine at a time.
type Local struct {
	core     core
	terminal *terminal.Terminal
	channel  *config.Channel // as the config has it, whatever the agents are given
	host     approval.Host
	agent    string // answers a question that names none
	scratch  *Scratch
	running  group

	asked   int
	awaited sync.Map // by a message's key, the function to tell of its end
}

// OpenLocal starts the core, and loads the tools that the first answer needs.
func OpenLocal(ctx context.Context, o LocalOptions) (*Local, error) {
	scratch, err := NewScratch(ctx, o.Config.Terminal, o.Log)
	if err != nil {
		return nil, err
	}
	st, err := store.OpenMemory(ctx)
	if err != nil {
		scratch.Close()
		return nil, fmt.Errorf("cannot open the store: %w", err)
	}
	l := &Local{
		core: newCore(st, scratch.Places, o.Mask, o.Log), terminal: o.Terminal, channel: o.Config.Terminal,
		host: approval.Host{Loopback: true, Unconfinable: local.Unsupported()}, scratch: scratch,
	}
	l.core.OnEnd = func(end turn.Ended) {
		if tell, ok := l.awaited.LoadAndDelete(end.Key); ok {
			tell.(func(turn.Ended))(end)
		}
	}

	options := o.toolOptions()
	options.Home, options.Log = filepath.Join(scratch.Places.Dir, "tools"), o.Log
	box := tools.Open(o.Config, options)
	for _, notice := range box.Notices() {
		l.Note(notice)
	}
	cfg, err := o.configure(ctx, o.Config, box, l.Note)
	if err != nil {
		box.Close()
		scratch.Close()
		return nil, errors.Join(err, st.Close())
	}
	l.agent = cfg.Agents[0].Key
	l.core.use(cfg, l.host, map[string]channels.Adapter{l.channel.Name: o.Terminal}, box)

	// The core outlives an interruption, which is carried out as /stop.
	life := l.running.restart(context.WithoutCancel(ctx))
	l.running.wg.Go(func() { l.core.run(life) })
	l.running.wg.Go(func() { l.core.Outbox.Serve(life, l.channel.Name, l.core.Broker) })
	return l, nil
}

// Close ends every child process, and removes the environments and the scratch folder.
func (l *Local) Close() {
	l.running.stop()
	l.core.close()
	l.scratch.Close()
	if err := l.core.Store.Close(); err != nil {
		l.core.Log.Warn("the store did not close cleanly", zap.Error(err))
	}
}

// Note shows a line on standard error.
func (l *Local) Note(text string) { l.terminal.Note(l.core.Mask.Mask(text)) }
