package sim

import (
	"encoding/json"
	"net"
	"net/http"
	"time"
)

// Listen opens a loopback port that obeys SetDown and Close. It panics if
// there is none to be had, as httptest does.
func (r *Recorder) Listen() net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic("sim: " + err.Error())
	}
	r.OnClose(func() { _ = l.Close() })
	return listener{l, r}
}

// Serve answers HTTP on a port from Listen, and first sets origin, which handler may read.
func (r *Recorder) Serve(handler http.Handler, origin *string) {
	l := r.Listen()
	*origin = "http://" + l.Addr().String()
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(l) }() // ends when l is closed
}

// OnClose has Close call stop.
func (r *Recorder) OnClose(stop func()) { r.Update(func() { r.closers = append(r.closers, stop) }) }

// Close stops listening and drops every connection.
func (r *Recorder) Close() {
	r.SetDown(true)
	for _, stop := range read(r, func() []func() { return r.closers }) {
		stop()
	}
}

// SetDown implements [Saboteur]. The port stays bound, so that nothing else can take it.
func (r *Recorder) SetDown(down bool) {
	r.Update(func() { r.down = down })
	if down {
		r.dropConnections()
	}
}

// Down reports whether there is an outage.
func (r *Recorder) Down() bool { return read(r, func() bool { return r.down }) }

func (r *Recorder) dropConnections() {
	var conns map[net.Conn]bool
	r.Update(func() { conns, r.conns = r.conns, nil })
	for c := range conns {
		_ = c.Close()
	}
}

type listener struct {
	net.Listener
	recorder *Recorder
}

func (l listener) Accept() (net.Conn, error) {
	for {
		c, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		var down bool
		l.recorder.Update(func() {
			if down = l.recorder.down; !down {
				put(&l.recorder.conns, c, true)
			}
		})
		if !down {
			return conn{c, l.recorder}, nil
		}
		_ = c.Close()
	}
}

type conn struct {
	net.Conn
	recorder *Recorder
}

func (c conn) Close() error {
	c.recorder.Update(func() { delete(c.recorder.conns, c.Conn) })
	return c.Conn.Close()
}

// WriteJSON answers a request with body.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the bot may have been killed
}
