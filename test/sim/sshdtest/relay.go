package sshdtest

import (
	"net"
	"sync"
	"testing"
)

// Relay is a way to a server that can fail as a network does.
type Relay struct {
	server *Server
	door   *door

	frozen sync.RWMutex // held for writing while nothing may pass
	mu     sync.Mutex
	thaw   func()
	open   sync.Map // the connections on both sides
}

// Relay returns a relay to the server. It ends with the test.
func (s *Server) Relay(t testing.TB) *Relay {
	t.Helper()
	r := &Relay{server: s}
	var err error
	if r.door, err = openDoor("127.0.0.1:0", r.carry); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		r.Cut()
		r.Thaw()
		r.door.close()
	})
	return r
}

// Address is the relay's host:port.
func (r *Relay) Address() string { return r.door.address() }

// Login is the server's login, by way of the relay.
func (r *Relay) Login() string { return r.server.User() + "@" + r.Address() }

// Cut closes the open connections at both ends. New ones work.
func (r *Relay) Cut() {
	for conn := range r.open.Range {
		conn.(net.Conn).Close()
	}
}

// Freeze lets nothing through, not even a close, until [Relay.Thaw]. New connections are accepted, and hang.
func (r *Relay) Freeze() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.thaw == nil {
		r.frozen.Lock()
		r.thaw = r.frozen.Unlock
	}
}

// Thaw delivers what was held, and all that follows.
func (r *Relay) Thaw() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.thaw != nil {
		r.thaw()
		r.thaw = nil
	}
}

func (r *Relay) carry(client *net.TCPConn) {
	server, err := net.Dial("tcp", r.server.Address())
	if err != nil {
		return
	}
	var pumps sync.WaitGroup
	pumps.Go(func() { r.pump(client, server) })
	r.pump(server, client)
	pumps.Wait()
}

func (r *Relay) pump(from, to net.Conn) {
	r.open.Store(from, nil)
	defer r.open.Delete(from)
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		r.awaitThaw()
		if err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (r *Relay) awaitThaw() {
	r.frozen.RLock()
	defer r.frozen.RUnlock()
}
