package discordsim

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11

	intentGuildMessages  = 1 << 9
	intentDirectMessages = 1 << 12
	intentContent        = 1 << 15
)

type object = map[string]any

type frame struct {
	Op   int    `json:"op"`
	Type string `json:"t,omitempty"`
	Seq  int    `json:"s,omitempty"`
	Data any    `json:"d"`

	message string // the id that counts as acknowledged once this is written
	close   int    // if set, the socket is closed with this code instead
}

type session struct {
	id      string
	intents int
	events  []frame
	socket  *socket // nil between a drop and a resume
}

type socket struct {
	outgoing []frame
	resumes  bool // it was opened at the session's resume_gateway_url
}

func (sock *socket) send(frames ...frame) { sock.outgoing = append(sock.outgoing, frames...) }

// dispatch sends an event, or keeps it for a resume. The lock must be held.
func (ss *session) dispatch(name string, data any, message string) {
	f := frame{Op: opDispatch, Type: name, Seq: len(ss.events) + 1, Data: data, message: message}
	ss.events = append(ss.events, f)
	if ss.socket != nil {
		ss.socket.send(f)
	}
}

// Drop closes the socket with a code. From 4007 up, the session ends too.
func (s *Server) Drop(code int) {
	s.detach(frame{close: code})
	if code >= 4007 {
		s.Update(func() { s.session = nil })
	}
}

// AskToReconnect has the bot resume on a new socket, as Discord does now and then.
func (s *Server) AskToReconnect() { s.detach(frame{Op: opReconnect}) }

func (s *Server) detach(last frame) {
	s.Update(func() {
		if s.connected() {
			s.session.socket.send(last)
			s.session.socket = nil
		}
	})
}

func (s *Server) connected() bool { return s.session != nil && s.session.socket != nil }

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	sock := &socket{resumes: strings.HasPrefix(r.URL.Path, "/socket/resume")}
	if !s.TakeHang() {
		sock.send(frame{Op: opHello, Data: object{"heartbeat_interval": 41250}})
	}
	ctx, cancel := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	writer.Go(func() { s.write(ctx, conn, sock) })
	closed, _ := errors.AsType[*websocket.CloseError](s.read(conn, sock))
	cancel()
	_ = conn.Close()
	writer.Wait()
	s.Update(func() {
		if s.session == nil || s.session.socket != sock {
			return
		}
		s.session.socket = nil
		if closed != nil && (closed.Code == websocket.CloseNormalClosure || closed.Code == websocket.CloseGoingAway) {
			s.session = nil
		}
	})
}

func (s *Server) write(ctx context.Context, conn *websocket.Conn, sock *socket) {
	var frames []frame
	for s.Until(ctx, func() bool { frames, sock.outgoing = sock.outgoing, nil; return len(frames) > 0 }) == nil {
		for _, f := range frames {
			if f.close != 0 {
				_ = conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(f.close, ""), time.Now().Add(time.Second))
				_ = conn.SetReadDeadline(time.Now().Add(time.Second))
				return
			}
			if conn.WriteJSON(f) != nil {
				return
			}
			if f.message != "" {
				s.SetAcked(f.message, true)
			}
		}
	}
}

// greeting is an identify or a resume.
type greeting struct {
	Token   string `json:"token"`
	Intents int    `json:"intents"`
	Session string `json:"session_id"`
	Seq     int    `json:"seq"`
}

func (s *Server) read(conn *websocket.Conn, sock *socket) error {
	for {
		var in struct {
			Op   int             `json:"op"`
			Data json.RawMessage `json:"d"`
		}
		if err := conn.ReadJSON(&in); err != nil {
			return err
		}
		var g greeting
		_ = json.Unmarshal(in.Data, &g) // a heartbeat holds a number
		valid := strings.TrimPrefix(g.Token, "Bot ") == Token && !s.Revoked()
		var began bool
		s.Update(func() {
			switch {
			case in.Op == opHeartbeat:
				sock.send(frame{Op: opHeartbeatAck})
			case !valid:
				sock.send(frame{close: 4004})
			case in.Op == opIdentify:
				began = s.identify(sock, g)
			case in.Op == opResume:
				began = s.resume(sock, g)
			}
		})
		if began {
			s.RecordConnection()
		}
	}
}

func (s *Server) identify(sock *socket, g greeting) bool {
	s.counts.Identifies++
	switch b := s.behaviour; {
	case b.NoContentIntent && g.Intents&intentContent != 0:
		sock.send(frame{close: 4014})
	case b.ReconnectOnOpen:
		sock.send(frame{Op: opReconnect})
	case b.RefuseIdentify:
		sock.send(frame{Op: opInvalidSession, Data: false})
	default:
		s.session = &session{id: s.nextID(), intents: g.Intents, socket: sock}
		s.session.dispatch("READY", object{
			"session_id": s.session.id, "resume_gateway_url": s.socketURL() + "/resume", "user": account(Bot),
			"application": object{"id": Application}, "guilds": []object{{"id": Guild, "unavailable": true}},
		}, "")
		s.session.dispatch("GUILD_CREATE", s.arrivingGuild(), "")
		return true
	}
	return false
}

func (s *Server) resume(sock *socket, g greeting) bool {
	s.counts.Resumes++
	switch {
	case s.behaviour.CloseOnResume:
		sock.send(frame{close: 4000})
	case !sock.resumes || s.session == nil || s.session.id != g.Session || g.Seq > len(s.session.events):
		sock.send(frame{Op: opInvalidSession, Data: false})
	default:
		s.session.socket = sock
		for _, f := range s.session.events[g.Seq:] {
			if f.Type != "RESUMED" {
				sock.send(f)
			}
		}
		s.session.dispatch("RESUMED", object{}, "")
		return true
	}
	return false
}

func (s *Server) socketURL() string { return "ws" + strings.TrimPrefix(s.url, "http") + "/socket" }
