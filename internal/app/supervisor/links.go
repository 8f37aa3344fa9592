package supervisor

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"gateway/channels"
	"gateway/config"
	"gateway/internal/app"
	"gateway/internal/inbox"
	"gateway/internal/web"
)

// links is every channel's connection.
type links struct {
	core               app.Core
	listening, sending context.Context

	changing sync.Mutex // held while links are stopped and started
	mu       sync.Mutex
	byName   map[string]*link
}

func (ls *links) all() map[string]*link {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return maps.Clone(ls.byName)
}

// adaptersFor returns an adapter for each of cfg's channels: the one it has,
// unless its connection settings have changed.
func (ls *links) adaptersFor(cfg *config.Config) map[string]channels.Adapter {
	current, adapters := ls.all(), map[string]channels.Adapter{}
	for _, ch := range cfg.Channels {
		if l := current[ch.Name]; l != nil && l.connection.Equal(ch.Connection) && l.disabled == ch.Disabled {
			adapters[ch.Name] = l.adapter
		} else if adapter := channelAdapter(ls.core, ch); adapter != nil {
			adapters[ch.Name] = adapter
		}
	}
	return adapters
}

// follow stops the links whose adapters are not among the given ones, and
// starts the new. One that had given up gets another try.
func (ls *links) follow(cfg *config.Config, adapters map[string]channels.Adapter) {
	ls.changing.Lock()
	defer ls.changing.Unlock()
	next := ls.all()
	var stopping sync.WaitGroup
	for name, l := range next {
		if adapters[name] != l.adapter {
			stopping.Go(l.running.stop)
			delete(next, name)
		}
	}
	stopping.Wait()
	for _, ch := range cfg.Channels {
		l := next[ch.Name]
		if l == nil && adapters[ch.Name] != nil {
			l = newLink(ls.core, ch, adapters[ch.Name])
			next[ch.Name] = l
		} else if l == nil {
			continue
		}
		l.offerMenu(inbox.Menu(ch))
		if now := l.state().State; now == "" || now == Failed {
			l.start(ls.listening, ls.sending)
		}
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.byName = next
}

// pause disconnects a channel until it is reconnected, or its connection settings change.
func (ls *links) pause(name string) error {
	return ls.change(name, func(l *link) {
		l.running.stop()
		l.set(Paused, nil)
	})
}

// reconnect starts a channel's connection afresh, whatever its state.
func (ls *links) reconnect(name string) error {
	return ls.change(name, func(l *link) { l.start(ls.listening, ls.sending) })
}

func (ls *links) change(name string, fn func(*link)) error {
	ls.changing.Lock()
	defer ls.changing.Unlock()
	l := ls.all()[name]
	if l == nil {
		return fmt.Errorf("there is no channel named %q", name)
	}
	fn(l)
	return nil
}

func (ls *links) states() map[string]web.LinkState {
	states := map[string]web.LinkState{}
	for name, l := range ls.all() {
		states[name] = l.state()
	}
	return states
}

// wait returns once every link has stopped. The sending context must have ended.
func (ls *links) wait() {
	ls.changing.Lock()
	defer ls.changing.Unlock()
	for _, l := range ls.all() {
		l.running.stop()
	}
}
