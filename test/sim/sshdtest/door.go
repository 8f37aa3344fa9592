package sshdtest

import (
	"context"
	"net"
	"sync"
)

// door is a listener that owns its connections.
type door struct {
	listener net.Listener
	stop     context.CancelFunc
	serving  sync.WaitGroup
}

// openDoor calls serve for each connection, and closes the connection when that returns.
func openDoor(address string, serve func(*net.TCPConn)) (*door, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	d := &door{listener: listener, stop: stop}
	d.serving.Go(func() {
		for {
			accepted, err := listener.Accept()
			if err != nil {
				return
			}
			conn := accepted.(*net.TCPConn)
			d.serving.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { hangUp(conn) })()
				serve(conn)
			})
		}
	})
	return d, nil
}

// hangUp ends a connection even if another process holds it too, which Close would not.
func hangUp(conn *net.TCPConn) {
	_ = conn.CloseRead()
	_ = conn.CloseWrite()
}

func (d *door) address() string { return d.listener.Addr().String() }

func (d *door) close() {
	d.listener.Close()
	d.stop()
	d.serving.Wait()
}
