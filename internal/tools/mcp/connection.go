package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"gateway/config/secret"
	"gateway/internal/tools/tail"
	"gateway/shell/local"
)

const (
	probeTimeout = 2 * time.Second
	exitGrace    = time.Second // for a server that has hung up to say why, and exit
)

// The versions of the protocol, in the order that they are tried. The newest opens with server/discover, on which many
// older servers exit or hang, and a hang looks like a slow start. A server that lacks initialize says so at once.
const (
	lastWithInitialize = "2025-11-25"
	newest             = ""
)

var (
	errUnread = errors.New("it no longer knows the session")
	errLost   = errors.New("the connection was lost")
)

// connection is one session and, over stdio, the process behind it.
type connection struct {
	server  *Server
	life    context.Context
	end     context.CancelCauseFunc
	session *sdk.ClientSession
	piped   bool

	calls   atomic.Int32
	suspect atomic.Bool // a call went unanswered, so the server may be stuck
}

// connection returns the session that is open, or else a new one.
func (s *Server) connection(ctx context.Context) (*connection, error) {
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err := s.life.Err(); err != nil {
		return nil, err
	}
	if s.current != nil && s.current.usable(ctx) {
		return s.current, nil
	}
	c, err := s.connect(ctx, lastWithInitialize)
	if err != nil && ctx.Err() == nil {
		if newer, newerErr := s.connect(ctx, newest); newerErr == nil {
			c, err = newer, nil
		}
	}
	s.current = c
	return c, err
}

func (s *Server) connect(ctx context.Context, version string) (*connection, error) {
	c := &connection{server: s, piped: s.options.URL == ""}
	c.life, c.end = context.WithCancelCause(s.life)
	if err := c.open(ctx, version); err != nil {
		c.end(err)
		return nil, err
	}
	return c, nil
}

func (c *connection) usable(ctx context.Context) bool {
	if c.life.Err() == nil && c.calls.Load() == 0 && c.suspect.Swap(false) {
		probe, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		// Any answer will do, even that it does not know the method.
		_, _ = await(probe, c, func(s *sdk.ClientSession) (any, error) { return nil, s.Ping(probe, nil) })
		if probe.Err() != nil && ctx.Err() == nil {
			c.end(errLost)
		}
	}
	return c.life.Err() == nil
}

func (c *connection) open(ctx context.Context, version string) error {
	transport, err := c.transport()
	if err != nil {
		return err
	}
	// No capabilities: a server may not ask for roots, samples or input.
	client := sdk.NewClient(&sdk.Implementation{Name: "gateway", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	c.session, err = await(ctx, c, func(*sdk.ClientSession) (*sdk.ClientSession, error) {
		session, err := client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
		if err == nil {
			c.server.running.Go(func() { c.watch(session) })
		}
		return session, err
	})
	return err
}

// watch makes the session and the connection end together.
func (c *connection) watch(session *sdk.ClientSession) {
	context.AfterFunc(c.life, func() { _ = session.Close() })
	_ = session.Wait()
	c.lose()
}

// lose ends the connection. A process first gets a moment to end it with a better reason.
func (c *connection) lose() {
	if c.piped {
		select {
		case <-c.life.Done():
		case <-time.After(exitGrace):
		}
	}
	c.end(errLost)
}

// await runs do, but no longer than ctx lasts: the library cannot give up a
// write to a pipe that the server has stopped reading.
func await[T any](ctx context.Context, c *connection, do func(*sdk.ClientSession) (T, error)) (none T, _ error) {
	alone := c.calls.Add(1) == 1
	defer c.calls.Add(-1)
	var result T
	done, session := make(chan error, 1), c.session
	c.server.running.Go(func() {
		var err error
		result, err = do(session)
		done <- err
	})
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		c.suspect.Store(true)
		return none, context.Cause(ctx)
	case errors.Is(err, sdk.ErrSessionMissing):
		// A server that has forgotten the session refuses a request unread, but
		// the library gives the same error to calls that were already under way.
		if c.end(errLost); alone && c.calls.Load() == 1 {
			return none, errUnread
		}
	case c.piped && hungUp(err):
		if c.lose(); !errors.Is(context.Cause(c.life), errLost) {
			err = fmt.Errorf("%w (%w)", context.Cause(c.life), err)
		}
	}
	return none, err
}

func hungUp(err error) bool {
	return slices.ContainsFunc([]error{io.EOF, io.ErrUnexpectedEOF, os.ErrClosed, syscall.EPIPE, sdk.ErrConnectionClosed},
		func(sign error) bool { return errors.Is(err, sign) })
}

func (c *connection) transport() (sdk.Transport, error) {
	o := c.server.options
	if !c.piped {
		endpoint, err := url.Parse(o.URL)
		if err != nil {
			return nil, errors.New("its url is not valid")
		}
		client := &http.Client{Transport: authorized{endpoint, o.Headers}}
		return &sdk.StreamableClientTransport{Endpoint: o.URL, HTTPClient: client, DisableStandaloneSSE: true}, nil
	}
	var env []string
	for name, value := range o.Env {
		env = append(env, name+"="+value.Reveal())
	}
	printed := &tail.Writer{}
	process, err := o.Runner.Start(c.life, local.Program{Argv: o.Command, Dir: o.Dir, Env: env, Read: o.Read, Stderr: printed})
	if err != nil {
		return nil, err
	}
	c.server.running.Go(func() {
		err := process.Wait()
		if err == nil {
			err = fmt.Errorf("%s ended", o.Command[0])
		}
		c.end(printed.Explain(err))
		process.Kill()
	})
	return &sdk.IOTransport{Reader: process.Stdout, Writer: process.Stdin}, nil
}

// authorized adds the configured headers, and lets no redirect carry them elsewhere.
type authorized struct {
	endpoint *url.URL
	headers  map[string]secret.Value
}

func (a authorized) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != a.endpoint.Scheme || r.URL.Host != a.endpoint.Host {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, fmt.Errorf("it redirects to %s://%s; if that is right, change its url", r.URL.Scheme, r.URL.Host)
	}
	r = r.Clone(r.Context())
	for name, value := range a.headers {
		r.Header.Set(name, value.Reveal())
	}
	return http.DefaultTransport.RoundTrip(r)
}
