package modelsim

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

const maxRequest = 32 << 20

// Options set up a [Server]. The zero value is ready to use.
type Options struct {
	Handler Handler // [Default] if nil
	Key     string  // if set, any other gets 401
	// ContextLimit, if set, is the most bytes of instructions, text and
	// arguments that a request may hold. More gets [ContextFull].
	ContextLimit int
	NoImages     bool     // a request with an image gets 400
	Reasoner     Reasoner // if set, every reply comes with reasoning
	NoRecord     bool     // count requests, but do not keep them
}

// Server is a running stand-in.
type Server struct {
	options     Options
	http        *httptest.Server
	connections atomic.Int64
	callIDs     atomic.Int64

	mu         sync.Mutex
	count      int
	requests   []Request
	violations []string
	issued     map[issue]bool
	changed    chan struct{} // nil while nobody waits
}

// issue is a call id that a model gave.
type issue struct{ model, id string }

// Start listens on a free loopback port, and panics if there is none.
func Start(o Options) *Server {
	s := &Server{options: o, issued: map[issue]bool{}}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.http.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	s.http.Start()
	return s
}

// Close hangs up on every client, and waits for the handlers.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

// URL is the base_url for every API. It ends in /v1.
func (s *Server) URL() string { return s.http.URL + "/v1" }

// Handle replaces the handler for later requests.
func (s *Server) Handle(h Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.options.Handler = h
}

// Connections returns how many connections clients have opened.
func (s *Server) Connections() int { return int(s.connections.Load()) }

// Count returns how many requests have kept the rules.
func (s *Server) Count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.count
}

// Requests returns the requests that kept the rules, oldest first. They are
// recorded before they are answered.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Violations says how the other requests broke the rules.
func (s *Server) Violations() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.violations)
}

// Await returns the first request, past or future, that match accepts. The
// function must not call s.
func (s *Server) Await(ctx context.Context, match func(Request) bool) (found Request, err error) {
	next := 0
	err = s.until(ctx, func() bool {
		for ; next < len(s.requests); next++ {
			if match(s.requests[next]) {
				found = s.requests[next]
				return true
			}
		}
		return false
	})
	return found, err
}

// AwaitCount waits until [Server.Count] has reached n.
func (s *Server) AwaitCount(ctx context.Context, n int) error {
	return s.until(ctx, func() bool { return s.count >= n })
}

func (s *Server) until(ctx context.Context, done func() bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !done() {
		if ctx.Err() != nil {
			return fmt.Errorf("the model has had %d requests, and violations %q: %w", s.count, s.violations, ctx.Err())
		}
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
	return nil
}

// record notes a request, and returns the options to answer it under.
func (s *Server) record(r Request, violation error) Options {
	s.mu.Lock()
	defer s.mu.Unlock()
	if violation != nil {
		s.violations = append(s.violations, string(r.API)+": "+violation.Error())
	} else if s.count++; !s.options.NoRecord {
		s.requests = append(s.requests, r)
	}
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
	return s.options
}

// A dialect is one API's wire format.
type dialect interface {
	parse(h http.Header, body []byte) (Request, error)
	failure(e Error) any
	whole(r Request, reply Reply) any
	stream(out *events, r Request, reply Reply)
}

func (s *Server) serve(w http.ResponseWriter, hr *http.Request) {
	var d dialect
	switch hr.Method + " " + strings.TrimPrefix(hr.URL.Path, "/v1") {
	case "POST /chat/completions":
		d = openAI{}
	case "POST /responses":
		d = responses{}
	case "POST /messages":
		d = anthropic{}
	default:
		http.NotFound(w, hr)
		return
	}
	body, err := io.ReadAll(io.LimitReader(hr.Body, maxRequest+1))
	if err != nil {
		return // the client was killed
	}
	if len(body) > maxRequest {
		sendError(w, d, Error{Status: http.StatusRequestEntityTooLarge})
		return
	}
	r, err := d.parse(hr.Header, body)
	if err == nil {
		err = cmp.Or(check(r), s.checkOrigins(r))
	}
	r.liftStamps()
	options := s.record(r, err)
	if err != nil {
		sendError(w, d, Error{Status: http.StatusBadRequest, Message: err.Error()})
		return
	}

	r.reasoner = options.Reasoner
	reply := s.fill(r, options.answer(hr.Context(), r))
	switch {
	case reply.Error != nil:
		sendError(w, d, *reply.Error)
	case r.Stream:
		w.Header().Set("Content-Type", "text/event-stream")
		d.stream(&events{ctx: hr.Context(), w: w}, r, reply)
	case reply.Break != 0:
		panic(http.ErrAbortHandler)
	default:
		var text strings.Builder
		for _, c := range reply.Chunks {
			pass(hr.Context(), c.Gate)
			text.WriteString(c.Text)
		}
		reply.Text = text.String()
		send(w, http.StatusOK, d.whole(r, reply))
	}
}

func (o Options) answer(ctx context.Context, r Request) Reply {
	switch {
	case o.Key != "" && r.Key != o.Key:
		return Fail(http.StatusUnauthorized, "Incorrect API key provided: "+r.Key)
	case o.ContextLimit > 0 && size(r) > o.ContextLimit:
		return ContextFull(r.API)
	case o.NoImages && slices.ContainsFunc(r.Messages, func(m Message) bool { return len(m.Images) > 0 }):
		return Fail(http.StatusBadRequest, "This model does not take image input.")
	case o.Handler == nil:
		return Default(ctx, r)
	}
	return o.Handler(ctx, r)
}

// fill supplies call ids, reasoning and usage, and moves the text into the chunks.
func (s *Server) fill(r Request, reply Reply) Reply {
	if reply.Text != "" {
		reply.Text, reply.Chunks = "", append([]Chunk{{Text: reply.Text}}, reply.Chunks...)
	}
	reply.Calls = slices.Clone(reply.Calls)
	written := 0
	for _, c := range reply.Chunks {
		written += len(c.Text)
	}
	for i, c := range reply.Calls {
		reply.Calls[i].ID = cmp.Or(c.ID, "call_"+strconv.FormatInt(s.callIDs.Add(1), 10))
		written += len(c.Arguments)
		s.mu.Lock()
		s.issued[issue{r.Model, reply.Calls[i].ID}] = true
		s.mu.Unlock()
	}
	if r.reasoner != "" {
		reply.thought = s.thought(r.Model, reply.Calls)
	}
	reply.Usage = cmp.Or(reply.Usage, Usage{Input: size(r)/4 + 1, Output: written/4 + 1})
	return reply
}
