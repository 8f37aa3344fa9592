package routing

import (
	"context"
	"slices"
	"sync/atomic"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/agent/llm"
)

type cloneKey struct{ channel, agent string }

type clone struct{ ready atomic.Pointer[agent.Agent] }

// Agent returns an agent as one channel sees it. Each channel has its own
// clone, so an agent never gains the shell from another channel that shares it.
func (r *Router) Agent(ctx context.Context, ch *config.Channel, key string) *agent.Agent {
	settings := r.Config.Agent(key)
	slot, client := r.slot(ch, settings)
	if a := slot.ready.Load(); a != nil {
		return a
	}

	offered, problems := r.Tools.Select(ctx, slices.DeleteFunc(slices.Clone(settings.Tools), agent.ChannelTool))
	uploads := r.Adapters[ch.Name] != nil && r.Adapters[ch.Name].Limits().Upload > 0
	offered = append(agent.ChannelTools(ch, settings.Tools, uploads), offered...)
	a, invalid := agent.New(settings, offered, client)
	for _, err := range append(problems, invalid...) {
		r.Log.Warn("a tool is left out", zap.String("channel", ch.Name), zap.String("agent", key), zap.Error(err))
	}
	if len(problems) == 0 { // else a source that was down gets another try next turn
		slot.ready.Store(a)
	}
	return a
}

func (r *Router) slot(ch *config.Channel, settings *config.Agent) (*clone, llm.Client) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.clones == nil {
		r.clones, r.clients = map[cloneKey]*clone{}, map[string]llm.Client{}
	}
	key := cloneKey{ch.Name, settings.Key}
	if r.clones[key] == nil {
		r.clones[key] = &clone{}
	}
	if r.clients[settings.Key] == nil {
		r.clients[settings.Key] = llm.New(settings.Models, r.Config.Switches.CallTimeout, r.Log)
	}
	return r.clones[key], r.clients[settings.Key]
}
