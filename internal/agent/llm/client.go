package llm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"gateway/config"
)

const defaultTimeout = 5 * time.Minute

// New returns a client that asks the first of models, and the others in turn
// when it fails. Each model has timeout to answer, retries included. New does
// no I/O. Keep the client: it remembers which models are failing.
func New(models []config.Model, timeout time.Duration, log *zap.Logger) Client {
	if timeout <= 0 {
		timeout = defaultTimeout
	}
	c := &client{log: log, unusable: ErrNoModel, schemas: schemas{known: map[string]*schema{}}}
	for i, m := range models {
		usable, err := newModel(m, &c.schemas, timeout, log)
		if err == nil {
			c.models = append(c.models, usable)
		} else if i == 0 {
			c.unusable = err
		}
	}
	return c
}

type client struct {
	models   []*model
	unusable error // why there are no models, if so
	schemas  schemas
	log      *zap.Logger
}

func (c *client) Complete(ctx context.Context, r Request) (Reply, error) {
	if len(c.models) == 0 {
		return Reply{}, c.unusable
	}
	var failures []error
	order := c.order(time.Now())
	for i, m := range order {
		last := i == len(order)-1
		patience := withFallback
		if last {
			patience = lastResort
		}
		reply, err := m.complete(ctx, r, patience)
		switch {
		case err == nil:
			c.repair(reply.Calls, r.Tools)
			return reply, nil
		case ctx.Err() != nil:
			return Reply{}, ctx.Err()
		case errors.Is(err, ErrContextFull):
			return Reply{}, err // the caller can shorten it, and keep its first choice
		case !last:
			c.log.Warn("model failed; asking the next", zap.String("next", order[i+1].settings.Name), zap.Error(err))
		}
		failures = append(failures, err)
	}
	if len(failures) == 1 {
		return Reply{}, failures[0]
	}
	return Reply{}, fmt.Errorf("all %d models failed:\n%w", len(failures), errors.Join(failures...))
}

// repair mends the arguments of calls here, so that people are shown and asked about what will run.
func (c *client) repair(calls []Call, tools []ToolSpec) {
	for i, call := range calls {
		if at := slices.IndexFunc(tools, func(t ToolSpec) bool { return t.Name == call.Name }); at >= 0 {
			calls[i].Arguments = c.schemas.of(tools[at].Schema).repair(call.Arguments)
		}
	}
}

// order puts the models that are cooling down last. They are not left out:
// a slim chance of an answer is better than none.
func (c *client) order(now time.Time) []*model {
	var ready, cooling []*model
	for _, m := range c.models {
		if m.health.cooling(now) {
			cooling = append(cooling, m)
		} else {
			ready = append(ready, m)
		}
	}
	return slices.Concat(ready, cooling)
}
