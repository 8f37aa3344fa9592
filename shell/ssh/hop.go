package ssh

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

var errNotPermitted = errors.New("its jump host does not let the gateway's key connect to it; " +
	"`gateway servers add` with --via adds its address to that key's permitopen")

// hop is an SSH connection to one server. It carries that server's node, and tunnels to the servers behind it.
type hop struct {
	client  *ssh.Client
	socket  *socket
	timing  timing
	took    time.Duration // to open
	release func()        // lets go of its jump host
	gone    atomic.Bool
}

// socket is what a hop runs over: TCP, or a tunnel through another hop.
type socket struct {
	net.Conn
	heard lastHeard
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if n > 0 {
		s.heard.now()
	}
	return n, err
}

// lastHeard is when the other side last sent something.
type lastHeard struct {
	mu sync.Mutex
	at time.Time
}

func (l *lastHeard) now() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.at = time.Now()
}

func (l *lastHeard) within(d time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.at) < d
}

func (h *hop) works(ctx context.Context) bool {
	if h.gone.Load() {
		return false
	}
	if h.socket.heard.within(h.timing.fresh) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, h.timing.probe)
	defer cancel()
	answered := make(chan error, 1)
	go func() { // ends with the connection, at the latest
		_, _, err := h.client.SendRequest("keepalive@openssh.com", true, nil)
		answered <- err
	}()
	select {
	case err := <-answered:
		return err == nil
	case <-ctx.Done():
		return false
	}
}

func (h *hop) drop(error) {
	h.gone.Store(true)
	h.socket.Close()
	h.release()
}

// tunnel has the server connect to address.
func (h *hop) tunnel(ctx context.Context, address string) (net.Conn, error) {
	channel, err := h.client.DialContext(ctx, "tcp", address)
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		if refusal.Reason == ssh.Prohibited {
			return nil, errNotPermitted
		}
		return nil, errors.New("its jump host cannot connect to it: " + quoted(refusal.Message) + "; check that it is up, and its address")
	} else if err != nil {
		return nil, err
	}
	return detached(channel), nil
}

// detached returns a connection that carries channel's bytes, and whose Close ends its reads and writes at once.
// Closing an SSH channel only asks the other side to, and a server that hangs never does.
func detached(channel io.ReadWriteCloser) net.Conn {
	const bufferSize = 8 << 10
	near, far := net.Pipe()
	relay := func(to io.WriteCloser, from io.Reader) {
		defer to.Close()
		_, _ = io.CopyBuffer(to, from, make([]byte, bufferSize)) // whoever uses near learns of a failure
	}
	go relay(far, channel)
	go relay(channel, far)
	return near
}
