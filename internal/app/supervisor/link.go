package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
	"gateway/internal/app"
	"gateway/internal/store"
	"gateway/internal/telemetry/stuck"
	"gateway/internal/wait"
	"gateway/internal/web"
)

// The states of a channel's connection.
const (
	Standby    = "standby" // another replica holds it
	Connecting = "connecting"
	Connected  = "connected"
	Down       = "down"   // and being retried
	Failed     = "failed" // in a way that retrying cannot mend
	Disabled   = "disabled"
	Paused     = "paused"
)

const (
	// steadyAfter is how long a connection must last for its failure to count as the first.
	steadyAfter = 30 * time.Second
	// stuckAfter is how long a channel must be down to count as stuck, and for a replica to let go of it.
	stuckAfter = 5 * time.Second
	// handOverPause is how long a replica then leaves it to the others, who ask four times a second.
	handOverPause = 2 * time.Second
)

// link keeps one adapter connected, and its outbox served.
type link struct {
	core       app.Core
	name       string
	connection config.Connection
	disabled   string
	adapter    channels.Adapter
	log        *zap.Logger
	running    group
	menus      chan []channels.MenuItem // holds the newest, until it is published

	reported atomic.Bool // that it is down, since it was last connected

	mu      sync.Mutex
	current web.LinkState
}

func newLink(c app.Core, ch *config.Channel, adapter channels.Adapter) *link {
	return &link{
		core: c, name: ch.Name, connection: ch.Connection, disabled: ch.Disabled, adapter: adapter,
		log: c.Log.With(zap.String("channel", ch.Name)), menus: make(chan []channels.MenuItem, 1),
	}
}

func (l *link) state() web.LinkState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

func (l *link) set(state string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current.State != state {
		l.current.State, l.current.Since = state, time.Now()
	}
	if err != nil {
		l.current.LastError = l.core.Mask.Mask(err.Error())
	}
}

// start receives until listening ends, and sends until sending does.
func (l *link) start(listening, sending context.Context) {
	ctx := l.running.restart(sending)
	if l.disabled != "" {
		l.set(Disabled, errors.New(l.disabled))
		l.log.Error("channel is disabled", zap.String("error", l.disabled))
		return
	}
	l.set(Connecting, nil)
	l.running.wg.Go(func() {
		if l.core.Store.Shared() {
			l.serveWhileHeld(ctx, listening)
		} else {
			l.serve(ctx, listening)
		}
		if <-ctx.Done(); listening.Err() == nil { // it is paused, restarted or removed
			l.core.Stuck.Clear(stuck.Channel, l.name)
		}
	})
}

// serveWhileHeld serves the channel whenever this replica holds it, and lets go while it cannot connect. A replica that
// drains lets go at once, and sends its last replies only if no other steps in.
func (l *link) serveWhileHeld(ctx, listening context.Context) {
	holding, letGo := context.WithCancel(ctx)
	defer letGo()
	defer context.AfterFunc(listening, letGo)()
	name, wasConnected := "channel:"+l.name, false
	for down := true; down && holding.Err() == nil; {
		l.set(Standby, nil)
		// If the channel does not come back to us, another replica has connected.
		relieved := time.AfterFunc(steadyAfter, func() { l.core.Stuck.Clear(stuck.Channel, l.name) })
		l.core.Store.Hold(holding, name, func(held context.Context) {
			relieved.Stop()
			l.serve(held, listening)
			if wasConnected = l.state().State == Connected; held.Err() != nil {
				l.set(Standby, nil)
			}
		})
		relieved.Stop()
		if down = l.state().State == Down; down {
			wait.Sleep(holding, handOverPause)
		}
	}
	if wasConnected && listening.Err() != nil && wait.Sleep(ctx, time.Second) {
		l.core.Store.Hold(ctx, name, func(held context.Context) { l.core.Outbox.Serve(held, l.name, l.core.Broker) })
	}
}

// serve returns when ctx ends, the platform has refused the bot for good, or another replica should try.
// Nothing is sent before it has accepted the bot, or after it has refused it:
// replies then wait in the store for a token that works.
func (l *link) serve(ctx, listening context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	accepted := make(chan struct{})
	onceAccepted := func(fn func()) {
		wg.Go(func() {
			select {
			case <-accepted:
				fn()
			case <-ctx.Done():
			}
		})
	}
	onceAccepted(func() { l.core.Outbox.Serve(ctx, l.name, l.core.Broker) })
	onceAccepted(func() { l.publishMenus(ctx) })

	receiving, stopReceiving := context.WithCancel(ctx)
	defer stopReceiving()
	defer context.AfterFunc(listening, stopReceiving)()
	if l.keepConnected(receiving, sync.OnceFunc(func() { close(accepted) })) {
		<-ctx.Done()
	}
}

// keepConnected runs the adapter again and again until ctx ends. It reports false if it gave up.
func (l *link) keepConnected(ctx context.Context, accepted func()) bool {
	in := receiver{l.core, l.name, func(bot string) {
		l.set(Connected, nil)
		l.mu.Lock()
		l.current.Bot = bot
		l.mu.Unlock()
		accepted()
		l.reported.Store(false)
		l.core.Stuck.Clear(stuck.Channel, l.name)
		l.log.Info("channel is connected", zap.String("bot", bot))
	}}
	l.set(Connecting, nil)
	pauses := wait.NewBackoff()
	run := func() error {
		err := l.runAdapter(ctx, in)
		if s := l.state(); s.State == Connected && time.Since(s.Since) > steadyAfter {
			pauses.Reset()
		}
		return cmp.Or(err, errors.New("the connection has ended"))
	}
	_ = pauses.Retry(ctx, run, l.recordFailure) // which has logged the error
	return ctx.Err() != nil && l.state().State != Failed
}

// recordFailure reports whether to connect again.
func (l *link) recordFailure(err error, pause time.Duration) bool {
	if errors.Is(err, store.ErrBroken) { // which has been reported, with its remedy
		l.set(Failed, err)
		return false
	}
	if channels.IsFinal(err) {
		l.set(Failed, err)
		l.core.Stuck.Report(stuck.Channel, l.name, err, "the channel has failed; mend the cause, then reload")
		return false
	}
	l.set(Down, err)
	if !l.reported.Swap(true) {
		l.log.Warn("channel is down", zap.Duration("retry_in", pause), zap.Error(err))
	}
	if time.Since(l.state().Since) < stuckAfter && !errors.Is(err, errOutOfReach) {
		return true
	}
	l.core.Stuck.Report(stuck.Channel, l.name, err, "it is being tried again; check the network and the platform, with `gateway doctor`")
	// A pause that the platform has asked for binds the other replicas too.
	return !l.core.Store.Shared() || channels.RetryAfter(err) > 0
}

func (l *link) runAdapter(ctx context.Context, in receiver) (err error) {
	defer func() {
		if p := recover(); p != nil {
			l.log.Error("an adapter panicked", zap.Any("panic", p), zap.Stack("stack"))
			err = fmt.Errorf("internal error: %v", p)
		}
	}()
	run := func(ctx context.Context) error { return l.adapter.Run(ctx, in) }
	if prober, ok := l.adapter.(channels.Prober); ok && l.core.Store.Shared() {
		return whileInReach(ctx, prober, run)
	}
	return run(ctx)
}

func (l *link) offerMenu(menu []channels.MenuItem) {
	select {
	case <-l.menus:
	default:
	}
	l.menus <- menu
}

func (l *link) publishMenus(ctx context.Context) {
	setter, ok := l.adapter.(channels.MenuSetter)
	var published []channels.MenuItem
	for ok {
		select {
		case menu := <-l.menus:
			if reflect.DeepEqual(menu, published) {
				continue
			}
			if err := setter.SetMenu(ctx, menu); err == nil {
				published = menu
			} else if ctx.Err() == nil {
				l.log.Warn("the command menu could not be set; a reload tries again", zap.Error(err))
			}
		case <-ctx.Done():
			return
		}
	}
}
