package supervisor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"

	"gateway/config"
	"gateway/internal/agent/skills"
	"gateway/internal/ops/lint"
	"gateway/internal/store/state"
	"gateway/internal/tools"
	"gateway/internal/web"
	"gateway/routing"
)

// prepare does all that a config needs and that can fail, before it takes effect.
func prepare(cfg *config.Config) error {
	if err := os.MkdirAll(cfg.Gateway.Workspace, 0o700); err != nil {
		return fmt.Errorf("cannot create the workspace: %w; set gateway.workspace to a folder of this user's", err)
	}
	return nil
}

// apply puts a prepared config in force.
func (s *supervisor) apply(ctx context.Context, cfg *config.Config) {
	box := tools.Open(cfg, tools.Options{Home: filepath.Join(state.CommandsDir(cfg.Gateway), "tools"), Log: s.Log})
	adapters := s.links.adaptersFor(cfg)
	s.core.Use(cfg, s.machine, adapters, box)
	s.links.follow(cfg, adapters)
	s.listeners.follow(cfg)

	ctx = s.schedules.restart(ctx)
	s.schedules.wg.Go(func() { s.listeners.web.ReviewLogins(ctx) }) // it may have to ask a platform
	for _, schedule := range cfg.Schedules {
		s.schedules.wg.Go(func() { s.core.Inbox.RunSchedule(ctx, schedule) })
	}
	pairings, _ := s.core.Store.Read(ctx).Pairings("") // without them, there are only more warnings
	for _, warning := range lint.Check(cfg, s.machine, pairings) {
		s.Log.Warn(warning.String())
	}
	for _, ch := range cfg.Channels {
		for _, warning := range routing.NewGate(cfg, ch, s.machine, pairings).Warnings() {
			s.Log.Warn(warning, zap.String("channel", ch.Name))
		}
	}
	for _, notice := range box.Notices() {
		s.Log.Info(notice)
	}
}

// watch reloads on a hang-up and when a file changes, one reload at a time.
func (s *supervisor) watch(ctx context.Context, loaded config.Snapshot) {
	s.forgetFailedReload(ctx)
	changed := make(chan struct{}, 1)
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		err := config.Watch(ctx, loaded, func() []string { return watched(s.config()) }, func() {
			select {
			case changed <- struct{}{}:
			default:
			}
		})
		if err != nil && ctx.Err() == nil {
			s.Log.Error("the config is not watched; send SIGHUP to reload it", zap.Error(err))
		}
	})
	for {
		select {
		case <-changed:
		case <-s.Hangup:
		case <-ctx.Done():
			return
		}
		s.reload(ctx)
	}
}

func watched(cfg *config.Config) []string { return slices.Concat(cfg.Watched, skills.Watched(cfg)) }

func (s *supervisor) reload(ctx context.Context) {
	s.notify(daemon.SdNotifyReloading + "\n" + daemon.SdNotifyMonotonicUsec())
	defer s.notify(daemon.SdNotifyReady)
	old, outcome := s.config(), &web.Reload{At: time.Now()}
	cfg, err := s.load(outcome)
	if err != nil {
		outcome.Error = s.Mask.Mask(err.Error())
	} else {
		s.apply(ctx, cfg)
	}

	s.reloaded.Store(outcome)
	s.recordReload(ctx, outcome, old)
	switch {
	case err != nil:
		s.Log.Error("reload failed; the old config is still serving", zap.Error(err))
	case len(outcome.NeedsRestart) > 0:
		s.Log.Warn("config reloaded, but some settings need a restart", zap.Strings("settings", outcome.NeedsRestart))
	default:
		s.Log.Info("config reloaded")
	}
}

// load builds and validates the next config, and changes nothing that is live.
func (s *supervisor) load(outcome *web.Reload) (*config.Config, error) {
	cfg, findings := s.config().Reload()
	if cfg != nil {
		s.Mask.Add(cfg.Secrets...)
	}
	if err := lint.Refusal(cfg, findings).Err(); err != nil {
		return nil, err
	}
	for _, warning := range findings {
		s.Log.Warn(warning.String())
	}
	kept := keepFixed(cfg, s.Config)
	if err := prepare(cfg); err != nil {
		return nil, err
	}
	if err := s.listeners.prepare(cfg); err != nil {
		return nil, err
	}
	outcome.NeedsRestart = kept
	return cfg, nil
}

// keepFixed gives next, which nothing uses yet, the running values of the
// settings that only a restart can change. It returns those that differed.
func keepFixed(next, started *config.Config) (keys []string) {
	n, r := &next.Gateway, started.Gateway
	keep(&keys, "gateway.bind_host", &n.BindHost, r.BindHost)
	keep(&keys, "gateway.port", &n.Port, r.Port)
	keep(&keys, "gateway.control_plane", &n.ControlPlane, r.ControlPlane)
	keep(&keys, "gateway.state_dir", &n.StateDir, r.StateDir)
	keep(&keys, "gateway.database_url", &n.DatabaseURL, r.DatabaseURL)
	keep(&keys, "gateway.max_concurrent_runs", &n.MaxConcurrentRuns, r.MaxConcurrentRuns)
	for _, name := range config.ClientVariables {
		was, _ := started.LookupEnv(name)
		if is, _ := next.LookupEnv(name); is != was {
			keys = append(keys, name)
		}
	}
	if !slices.Contains(next.Private, r.StateDir) {
		next.Private = append(next.Private, r.StateDir)
	}
	return keys
}

func keep[T comparable](keys *[]string, key string, next *T, running T) {
	if *next != running {
		*keys, *next = append(*keys, key), running
	}
}
