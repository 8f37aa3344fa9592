package supervisor

import (
	"cmp"
	"context"
	"os"
	"time"

	"gateway/approval"
	"gateway/channels/console"
	"gateway/config"
	"gateway/internal/ops/lint"
	"gateway/internal/web"
)

// statusTimeout bounds the wait for the database, since status is most wanted when that is stuck.
const statusTimeout = 3 * time.Second

// controls is the supervisor as a [web.Daemon].
type controls struct{ s *supervisor }

func (c controls) Config() *config.Config         { return c.s.config() }
func (c controls) LastReload() *web.Reload        { return c.s.reloaded.Load() }
func (c controls) Draining() bool                 { return c.s.links.listening.Err() != nil }
func (c controls) Pause(channel string) error     { return c.s.links.pause(channel) }
func (c controls) Reconnect(channel string) error { return c.s.links.reconnect(channel) }
func (c controls) ConsoleURL() string             { return c.s.listeners.consoleURL() }

func (c controls) Identify(ctx context.Context, channel string, who approval.Person) (approval.Policy, approval.Person, error) {
	g := c.s.core.Current.Newest()
	if ch := g.Channel(channel); ch != nil {
		return g.Identify(ctx, ch, who)
	}
	return approval.Policy{}, approval.Person{Standing: approval.Stranger}, nil
}

// Chat works on any replica, since it needs the store alone.
func (c controls) Chat() *web.Chat {
	name := config.Console
	adapter, ok := c.s.core.Current.Newest().Adapters[name].(*console.Adapter)
	if !ok {
		return nil
	}
	return &web.Chat{Adapter: adapter, Receiver: receiver{core: c.s.core, channel: name}, Paused: c.s.links.states()[name].State == Paused}
}

func (c controls) Status(ctx context.Context) web.Status {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	s, g := c.s, c.s.core.Current.Newest()
	backlog, failure := s.core.Store.Read(ctx).Backlog()
	status := web.Status{
		Version: s.Version, PID: os.Getpid(), Started: s.listeners.web.Started,
		Config: g.Config.Path, StateDir: g.Config.Gateway.StateDir, Console: c.ConsoleURL(), Servers: len(g.Config.Servers),
		Problems: []string{}, Backlog: backlog, Channels: []web.ChannelStatus{}, Reload: s.reloaded.Load(),
	}
	for _, h := range g.Config.Hooks {
		status.Hooks = append(status.Hooks, h.Path)
	}
	links := s.links.states()
	for _, ch := range g.Config.Channels {
		gate, err := g.Gate(ctx, ch)
		failure = cmp.Or(failure, err)
		link := cmp.Or(links[ch.Name], web.LinkState{State: Connecting, Since: time.Now()}) // a reload is adding it
		status.Channels = append(status.Channels, web.ChannelStatus{Summary: lint.Summarise(gate), LinkState: link})
	}
	if err := cmp.Or(s.core.Store.Check(ctx), failure); err != nil {
		status.Problems = append(status.Problems, s.Mask.Mask(err.Error()))
	}
	status.Stuck = s.core.Stuck.Items()
	if c.Draining() {
		status.Problems = append(status.Problems, "it is shutting down")
	}
	return status
}
