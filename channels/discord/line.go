package discord

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// Discord answers a heartbeat about every 40 s. The library would wait out five.
	longestSilence = 100 * time.Second
	// A handshake takes about six writes, and after it there are only heartbeats.
	writeBurst = 16
)

// line is the connection under one socket. It is our only hold on the library
// once Open has begun: the one way to interrupt it, and to see it end.
type line struct {
	net.Conn
	ctx    context.Context // ends the connection
	quota  *quota
	writes *rate.Limiter
	broken atomic.Bool
	closed chan struct{} // once the library has let go
	close  func()
}

func newLine(ctx context.Context, quota *quota) *line {
	l := &line{ctx: ctx, quota: quota, writes: rate.NewLimiter(2, writeBurst), closed: make(chan struct{})}
	l.close = sync.OnceFunc(func() { close(l.closed) })
	return l
}

// dial counts as an identify even when resuming, since the library identifies by itself if the resume is refused.
func (l *line) dial(_ context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(l.ctx, network, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(l.ctx, func() { _ = conn.Close() })
	if err := l.quota.spend(l.ctx, 1); err != nil {
		return nil, err
	}
	l.Conn = conn
	return l, nil
}

func (l *line) Read(p []byte) (int, error) {
	_ = l.SetReadDeadline(time.Now().Add(longestSilence)) // if this fails, so does the read
	n, err := l.Conn.Read(p)
	if err != nil {
		l.broken.Store(true)
	}
	return n, err
}

// Write holds back the normal closure that the library sends after a failed
// read, which would end the session. It also stops the library from
// identifying as fast as Discord can refuse.
func (l *line) Write(p []byte) (int, error) {
	if l.broken.Load() {
		return 0, net.ErrClosed
	}
	if !l.writes.Allow() {
		l.broken.Store(true)
		return 0, errors.Join(errors.New("too many attempts to identify"), l.Conn.Close(), l.quota.spend(l.ctx, writeBurst))
	}
	return l.Conn.Write(p)
}

func (l *line) Close() error {
	defer l.close()
	return l.Conn.Close()
}
