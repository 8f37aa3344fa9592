package turn

import (
	"sync"

	"gateway/routing"
)

// Routers holds the router for the newest config, and closes an older one's
// tools once the turns that began under it have ended.
type Routers struct {
	mu      sync.Mutex
	newest  *routing.Router
	users   *sync.WaitGroup
	closing sync.WaitGroup
}

// Swap makes r the newest.
func (rs *Routers) Swap(r *routing.Router) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if old, users := rs.newest, rs.users; old != nil {
		rs.closing.Go(func() {
			users.Wait()
			old.Tools.Close()
		})
	}
	rs.newest, rs.users = r, &sync.WaitGroup{}
}

// Newest returns the router for the newest config.
func (rs *Routers) Newest() *routing.Router {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.newest
}

// Hold returns the newest router, whose tools stay open until release is called.
func (rs *Routers) Hold() (r *routing.Router, release func()) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.users.Add(1)
	return rs.newest, rs.users.Done
}

// Close closes all tools. No turn may be running.
func (rs *Routers) Close() {
	rs.Newest().Tools.Close()
	rs.closing.Wait()
}
