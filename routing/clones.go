package routing

import "sync"

// Clones holds each agent as each channel sees it, so that an agent never gains
// the shell from another channel that shares it. A reload starts with a new one.
type Clones[Agent any] struct{ made sync.Map }

// Get returns a channel's clone of an agent, and builds it if there is none.
// One that is not whole serves this caller only, and is built again for the next.
func (c *Clones[Agent]) Get(channel, agent string, build func() (clone Agent, whole bool)) Agent {
	key := [2]string{channel, agent}
	if clone, ok := c.made.Load(key); ok {
		return clone.(Agent)
	}
	clone, whole := build()
	if whole {
		c.made.Store(key, clone)
	}
	return clone
}
