package pgtest

import (
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Wire is a way to a database that can fail as a network does.
type Wire struct {
	URL string

	cut  atomic.Bool
	rate atomic.Int64
	snap atomic.Pointer[snap]
	open sync.Map // the clients' connections
}

// snap breaks one connection at the first data from the client that match.
type snap struct {
	match   func([]byte) bool
	deliver bool
}

// NewWire returns a wire to the database at a URL from [Cluster.Database]. It ends with the test.
func NewWire(t testing.TB, database string) *Wire {
	t.Helper()
	u, err := url.Parse(database)
	Require(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Require(t, err)
	server := u.Host
	u.Host = listener.Addr().String()
	w := &Wire{URL: u.String()}

	var wg sync.WaitGroup
	done := make(chan struct{})
	wg.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			wg.Go(func() { w.carry(client, server, done) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		close(done)
		wg.Wait()
	})
	return w
}

// Cut makes the wire silent: neither end learns anything more of the other.
func (w *Wire) Cut() { w.cut.Store(true) }

// Mend ends the connections that were cut, and lets new ones through.
func (w *Wire) Mend() {
	if !w.cut.Swap(false) {
		return
	}
	for client := range w.open.Range {
		client.(net.Conn).Close()
	}
}

// Snap ends the next connection on which the client sends data that match. If
// deliver is set the server gets the data, and only its answer is lost.
func (w *Wire) Snap(deliver bool, match func(sent []byte) bool) { w.snap.Store(&snap{match, deliver}) }

// Throttle limits what each client sends, in bytes a second. Zero lifts the limit.
func (w *Wire) Throttle(rate int64) { w.rate.Store(rate) }

func (w *Wire) carry(client net.Conn, address string, done <-chan struct{}) {
	defer client.Close()
	w.open.Store(client, nil)
	defer w.open.Delete(client)
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	var snapped atomic.Bool
	ended := make(chan struct{}, 2)
	pump := func(from, to net.Conn) {
		defer func() { ended <- struct{}{} }()
		buf := make([]byte, 64<<10)
		for {
			n, err := from.Read(buf)
			if err != nil || snapped.Load() {
				return
			}
			if s := w.snap.Load(); from == client && s != nil && s.match(buf[:n]) && w.snap.CompareAndSwap(s, nil) {
				if snapped.Store(true); !s.deliver {
					return
				}
			} else if w.cut.Load() {
				continue
			}
			if rate := w.rate.Load(); from == client && rate > 0 {
				time.Sleep(time.Duration(int64(n) * int64(time.Second) / rate))
			}
			if _, err := to.Write(buf[:n]); err != nil {
				return
			}
		}
	}
	go pump(client, server)
	go pump(server, client)
	for range 2 { // on a wire that is cut, not even a close gets through
		select {
		case <-ended:
			if !w.cut.Load() {
				return
			}
		case <-done:
			return
		}
	}
}
