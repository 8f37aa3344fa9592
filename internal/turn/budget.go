package turn

import (
	"context"
	"fmt"
	"time"

	"gateway/channels"
	"gateway/config"
	"gateway/internal/agent/llm"
	"gateway/internal/store"
	"gateway/internal/telemetry/metrics"
)

// bytesPerToken is about right for English and for code.
const bytesPerToken = 4

// spend makes one call to the model, if the agent's budget has room, and counts its tokens.
// Under a budget, an estimate is committed first, so that turns which start meanwhile see it.
func (t *turn) spend(ctx context.Context, messages []llm.Message, call func() (llm.Usage, error)) error {
	estimate, reserved := t.estimate(messages), 0
	usage := store.Usage{Day: store.Day(time.Now()), Agent: t.asker.Agent, Channel: t.row.Channel, Person: t.row.Sender, Input: estimate}
	if budget := t.budget(); budget != (config.Budget{}) {
		if err := t.save(store.Running, func(tx *store.Tx) error { return reserve(tx, budget, usage) }); err != nil {
			return err
		}
		reserved = estimate
	}
	used, err := call()
	t.unsaved.tokens.Input += used.Input
	t.unsaved.tokens.Output += used.Output
	t.unsaved.tokens.Cached += used.Cached
	metrics.Tokens(t.asker.Agent, store.Tokens(used))

	if used == (llm.Usage{}) && (err == nil || ctx.Err() != nil) {
		used.Input = estimate // the provider gives no count, or was stopped before it could
	}
	if usage.Input, usage.Output, usage.Cached = used.Input-reserved, used.Output, used.Cached; used != (llm.Usage{}) || reserved > 0 {
		t.unsaved.usage = append(t.unsaved.usage, usage)
	}
	return err
}

// budget is the newest config's, so that a lower one also holds for turns that have begun.
func (t *turn) budget() config.Budget {
	if settings := t.workers.Current.Newest().Config.Agent(t.asker.Agent); settings != nil {
		return settings.Budget
	}
	return t.agent.Settings.Budget
}

func (t *turn) estimate(messages []llm.Message) int {
	size := len(t.agent.Settings.Instructions)
	for _, m := range messages {
		size += len(m.Text)
		for _, call := range m.Calls {
			size += len(call.Arguments)
		}
	}
	return size/bytesPerToken + 1
}

// reserve counts a call's estimate, or ends the turn if the budget is used up.
func reserve(tx *store.Tx, budget config.Budget, estimate store.Usage) error {
	spent, err := tx.Spent(estimate)
	switch {
	case err != nil:
		return err
	case budget.Daily > 0 && spent.Agent >= budget.Daily:
		return overBudget("Today's budget of %d tokens is used up (%s).", budget.Daily, estimate.Agent, "daily_tokens")
	case budget.PerPerson > 0 && spent.Person >= budget.PerPerson:
		return overBudget("You have used your %d tokens for today (%s).", budget.PerPerson, estimate.Agent, "daily_tokens_per_person")
	}
	return tx.AddUsage(estimate)
}

func overBudget(format string, limit int, agent, key string) error {
	block := "agents." + agent
	if agent == config.DefaultAgent {
		block = "agent"
	}
	return &ending{Denied, fmt.Sprintf(format, limit, channels.Span(block+".budget."+key)) +
		" I can ask the model again at 00:00 UTC. Commands that you type, and approvals, still work."}
}
