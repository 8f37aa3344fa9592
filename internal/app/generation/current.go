package generation

import "sync"

// Current holds the newest generation, and closes an older one's tools once
// the turns that began under it have ended.
type Current struct {
	mu      sync.Mutex
	newest  *Generation
	closing sync.WaitGroup
}

// Swap makes g the newest.
func (c *Current) Swap(g *Generation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.newest; old != nil {
		c.closing.Go(func() {
			old.users.Wait()
			old.Tools.Close()
		})
	}
	c.newest = g
}

// Newest returns the generation of the newest config.
func (c *Current) Newest() *Generation {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.newest
}

// Hold returns the newest generation, whose tools stay open until release is called.
func (c *Current) Hold() (g *Generation, release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.newest.users.Add(1)
	return c.newest, c.newest.users.Done
}

// Close closes all tools. No turn may be running.
func (c *Current) Close() {
	c.Newest().Tools.Close()
	c.closing.Wait()
}
