package slacksim

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

const (
	ackWithin = 3 * time.Second
	pingEvery = 5 * time.Second
)

type envelope struct {
	ID      string `json:"envelope_id"`
	Type    string `json:"type"`
	Payload any    `json:"payload"`
	Retry   int    `json:"retry_attempt"`

	serial int
	once   bool   // never sent again, like a press
	done   func() // called, unlocked, when it is acknowledged
	holder *socket
	sentAt time.Time
	acked  bool
}

type socket struct{ recycle bool }

func (s *Server) newEnvelope(kind string, payload any) *envelope {
	n := s.next()
	return &envelope{ID: "envelope-" + strconv.Itoa(n), Type: kind, Payload: payload, serial: n}
}

func (s *Server) enqueue(envelopes ...*envelope) {
	s.Update(func() { s.queue = append(s.queue, envelopes...) })
}

// Recycle asks the bot to replace its socket, as Slack does every few hours.
func (s *Server) Recycle() {
	s.Update(func() {
		for sock := range s.sockets {
			sock.recycle = true
		}
	})
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	sock := &socket{}
	var count int
	s.Update(func() { s.sockets[sock] = true; count = len(s.sockets) })
	_ = conn.WriteJSON(map[string]any{"type": "hello", "num_connections": count}) // a failure shows in the reads
	s.RecordConnection()

	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	workers.Go(func() { s.deliver(ctx, conn, sock) })
	workers.Go(func() { s.keepTime(ctx, conn) })
	s.readAcks(conn)
	cancel()
	_ = conn.Close()
	workers.Wait()
	s.Update(func() { delete(s.sockets, sock) })
	s.retry(func(e *envelope) bool { return e.holder == sock })
}

func (s *Server) deliver(ctx context.Context, conn *websocket.Conn, sock *socket) {
	for {
		var frame any
		var last bool
		err := s.Until(ctx, func() bool {
			if last = sock.recycle; last {
				frame = map[string]string{"type": "disconnect", "reason": "refresh_requested"}
			} else if len(s.queue) > 0 {
				e := s.queue[0]
				s.queue, s.unacked[e.ID] = s.queue[1:], e
				e.holder, e.sentAt = sock, time.Now()
				frame = *e
			}
			return frame != nil
		})
		if err != nil || conn.WriteJSON(frame) != nil || last {
			return
		}
	}
}

func (s *Server) readAcks(conn *websocket.Conn) {
	for {
		var ack struct {
			ID string `json:"envelope_id"`
		}
		if conn.ReadJSON(&ack) != nil {
			return
		}
		var done func()
		s.Update(func() {
			if e := s.unacked[ack.ID]; e != nil {
				delete(s.unacked, ack.ID)
				e.acked, done = true, e.done
			}
		})
		if done != nil {
			done()
		}
	}
}

func (s *Server) keepTime(ctx context.Context, conn *websocket.Conn) {
	pings, retries := time.Tick(pingEvery), time.Tick(ackWithin/10)
	for {
		select {
		case <-ctx.Done():
			return
		case <-pings:
			_ = conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(time.Second))
		case <-retries:
			s.retry(func(e *envelope) bool { return time.Since(e.sentAt) > ackWithin })
		}
	}
}

// retry queues again the envelopes that are due. Slack would wait minutes
// between tries, and stop after three.
func (s *Server) retry(due func(*envelope) bool) {
	s.Update(func() {
		for id, e := range s.unacked {
			if !due(e) {
				continue
			}
			delete(s.unacked, id)
			if e.Retry++; !e.once {
				s.queue = append(s.queue, e)
			}
		}
		slices.SortFunc(s.queue, func(a, b *envelope) int { return cmp.Compare(a.serial, b.serial) })
	})
}
