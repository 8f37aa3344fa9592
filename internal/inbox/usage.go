package inbox

import (
	"fmt"
	"time"

	"gateway/internal/store"
)

func (o order) usage() (string, error) {
	spent, err := o.tx.Spent(store.Usage{Day: store.Day(time.Now()), Agent: o.asker.Agent, Channel: o.policy.Channel.Name, Person: o.asker.ID})
	of := func(used, limit int) string {
		if limit == 0 {
			return fmt.Sprint(used)
		}
		return fmt.Sprint(used, " of ", limit)
	}
	t, budget := o.conversation.Tokens, o.policy.Config.Agent(o.asker.Agent).Budget
	return fmt.Sprintf("This conversation has used %d tokens: %d in (%d of them cached) and %d out.\n"+
		"Today (UTC), this agent has used %s in all, and %s for you.",
		t.Input+t.Output, t.Input, t.Cached, t.Output, of(spent.Agent, budget.Daily), of(spent.Person, budget.PerPerson)), err
}
