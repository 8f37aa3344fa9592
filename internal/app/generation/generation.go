// Package generation holds one config together with all that was built from it.
//
// Start at [Current]. A reload builds a whole [Generation] and then swaps one
// pointer. A turn keeps the generation that it began under, for its agent and
// its tools; policy always asks the newest.
package generation

import (
	"context"
	"slices"
	"sync"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/agent"
	"gateway/internal/agent/llm"
	"gateway/internal/agent/skills"
	"gateway/internal/store"
	"gateway/internal/tools"
)

// Generation serves one config. Its exported fields are set once.
type Generation struct {
	Config   *config.Config
	Machine  approval.Machine
	Adapters map[string]channels.Adapter // by channel
	Tools    *tools.Box
	Store    *store.Store
	Mask     *secret.Masker
	Log      *zap.Logger

	users   sync.WaitGroup
	agents  sync.Map // by channel and agent
	clients sync.Map // by agent, so that channels share a model's cool-downs

	readLibrary sync.Once
	library     *skills.Library
}

// Library returns the runbooks and AGENTS.md. They are read once, so that the prompt stays the same until a reload.
func (g *Generation) Library() *skills.Library {
	g.readLibrary.Do(func() { g.library, _ = skills.Load(g.Config) }) // lint reports the findings
	return g.library
}

// Channel returns the named channel, the terminal included, or nil.
func (g *Generation) Channel(name string) *config.Channel {
	if _, running := g.Adapters[name]; running && name == g.Config.Terminal.Name && g.Config.Channel(name) == nil {
		return g.Config.Terminal
	}
	return g.Config.Channel(name)
}

// Agent returns an agent as one channel sees it. Each channel has its own copy, so that an agent never gains the
// shell from another channel that shares it.
func (g *Generation) Agent(ctx context.Context, ch *config.Channel, key string) *agent.Agent {
	id := [2]string{ch.Name, key}
	if built, ok := g.agents.Load(id); ok {
		return built.(*agent.Agent)
	}
	settings := g.Config.Agent(key)
	client, _ := g.clients.LoadOrStore(key, llm.New(settings.Models, g.Config.Switches.CallTimeout, g.Log))
	offered, problems := g.Tools.Select(ctx, slices.DeleteFunc(slices.Clone(settings.Tools), agent.ChannelTool))
	uploads := g.Adapters[ch.Name] != nil && g.Adapters[ch.Name].Limits().Upload > 0
	offered = append(agent.ChannelTools(ch, settings.Tools, uploads), offered...)
	if g.Tools.Discovers() {
		offered = append(offered, g.Library().Tools()...)
	}
	a, invalid := agent.New(settings, append(offered, agent.JobTools(ch)...), client.(llm.Client))
	for _, err := range append(problems, invalid...) {
		g.Log.Warn("a tool is left out", zap.String("channel", ch.Name), zap.String("agent", key), zap.Error(err))
	}
	if len(problems) == 0 { // otherwise the next turn tries the tools that were down again
		g.agents.Store(id, a)
	}
	return a
}
