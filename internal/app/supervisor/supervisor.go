// Package supervisor is the daemon: it starts every part, keeps each channel
// connected, reloads the config and shuts down in order.
//
// Start at [Run]. One platform's failure never touches another, and a reload
// that fails changes nothing. What is done with a message is for package inbox.
package supervisor

import (
	"context"
	"os"
	"sync"
	"sync/atomic"

	"github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"

	"gateway/approval"
	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/app"
	"gateway/internal/app/generation"
	"gateway/internal/store/state"
	"gateway/internal/web"
	"gateway/shell/target"
)

// Options are what the daemon starts with.
type Options struct {
	Config  *config.Config
	Version string
	Log     *zap.Logger
	Mask    *secret.Masker // the one that Log writes through
	// Hangup asks for a reload.
	Hangup <-chan os.Signal
	// ShowConsole, if set, is given a one-time login link once the console is served.
	ShowConsole func(link string)
}

// supervisor holds the running parts together.
type supervisor struct {
	Options
	core      app.Core
	machine   approval.Machine
	links     *links
	listeners *listeners
	schedules group
	reloaded  atomic.Pointer[web.Reload] // how the last reload ended; nil before the first
}

// Run serves until ctx ends, and returns once all that it started has stopped.
func Run(ctx context.Context, o Options) error {
	cfg, loaded := o.Config, config.TakeSnapshot(watched(o.Config))
	o.Mask.Add(cfg.Secrets...)
	if err := prepare(cfg); err != nil {
		return err
	}
	st, err := state.Open(ctx, cfg.Gateway, o.Log)
	if err != nil {
		return err
	}
	defer st.Close()

	s := &supervisor{Options: o, core: app.New(st.Store, target.Options{Dir: state.CommandsDir(cfg.Gateway), Instance: st.Instance, Log: o.Log}, o.Mask, o.Log)}
	// Adapters stop listening when ctx ends, and go on sending until the turns have drained.
	sending, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	defer stopSending()
	s.links = &links{core: s.core, listening: ctx, sending: sending, byName: map[string]*link{}}
	if s.listeners, err = listen(s); err != nil {
		return err
	}
	s.machine = generation.Machine(s.listeners.loopback(ctx))
	s.apply(ctx, cfg)

	var wg sync.WaitGroup
	wg.Go(func() { s.listeners.serve(sending) })
	wg.Go(func() { s.watch(ctx, loaded) })
	for _, chore := range s.chores() {
		wg.Go(func() { chore(ctx) })
	}
	o.Log.Info("gateway is ready", zap.String("version", o.Version), zap.String("config", cfg.Path), zap.String("state", cfg.Gateway.StateDir))
	s.notify(daemon.SdNotifyReady)
	defer context.AfterFunc(ctx, func() {
		o.Log.Info("shutting down; running turns get the drain time-out to finish")
		s.notify(daemon.SdNotifyStopping)
	})()

	s.core.Serve(ctx)

	stopSending()
	wg.Wait()
	s.schedules.stop()
	s.links.wait()
	s.core.Close()
	s.logAuditHead(context.WithoutCancel(ctx))
	o.Log.Info("gateway has stopped")
	return nil
}

func (s *supervisor) config() *config.Config { return s.core.Current.Newest().Config }

// group is goroutines that are stopped together.
type group struct {
	cancel context.CancelFunc
	wg     sync.WaitGroup
}

// restart stops the group, and returns the context for its next members.
func (g *group) restart(ctx context.Context) context.Context {
	g.stop()
	ctx, g.cancel = context.WithCancel(ctx)
	return ctx
}

func (g *group) stop() {
	if g.cancel != nil {
		g.cancel()
	}
	g.wg.Wait()
}
