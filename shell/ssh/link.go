package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"gateway/shell/ssh/wire"
)

// maxUnsent bounds what waits for a node that does not read.
const maxUnsent = 2 * wire.MaxFromGateway

var errLost = errors.New("the connection to the server was lost")

// link is the gateway's end of the protocol with one node process.
type link struct {
	queued chan struct{}
	timing timing
	hangUp func(why error)
	heard  lastHeard
	unfit  atomic.Bool // its node has failed to end a command, so it gets no more

	mu     sync.Mutex
	calls  map[uint32]*call // that have no reply yet, even if their callers have given up
	lastID uint32
	unsent []byte
	gone   chan struct{}
	why    error // set once gone is closed
}

// call is one that the node has yet to end.
type call struct {
	id    uint32
	reply chan wire.Frame
	run   *run // nil unless it runs a command
}

// newLink takes over a node's streams after its hello. It calls hangUp once, which must end their reads and writes.
func newLink(in io.Reader, out io.Writer, t timing, hangUp func(why error)) *link {
	l := &link{timing: t, hangUp: hangUp, calls: map[uint32]*call{}, queued: make(chan struct{}, 1), gone: make(chan struct{})}
	l.heard.now()
	go func() { l.drop(l.readFrames(in)) }()
	go func() { l.drop(l.writeFrames(out)) }()
	return l
}

func (l *link) drop(why error) {
	l.mu.Lock()
	first := l.why == nil
	if first {
		l.why = why
		close(l.gone)
	}
	l.mu.Unlock()
	if first {
		l.hangUp(why)
	}
}

// readFrames hands each frame to its call. It never waits for a caller, so one run cannot hold up another.
func (l *link) readFrames(in io.Reader) error {
	silence := time.AfterFunc(l.timing.silence, func() { l.drop(fmt.Errorf("the server was silent for %v", l.timing.silence)) })
	defer silence.Stop()
	for !isClosed(l.gone) {
		f, err := wire.Read(in, wire.MaxFromNode)
		if err == nil {
			l.heard.now()
			silence.Reset(l.timing.silence)
			err = l.receive(f)
		}
		if errors.Is(err, wire.ErrNonsense) {
			return fromNode(err)
		} else if err != nil {
			break
		}
	}
	return errLost
}

func fromNode(nonsense error) error {
	return fmt.Errorf("%w from the node; check that nothing else writes to its output, such as a job that a start-up file leaves", nonsense)
}

func (l *link) receive(f wire.Frame) error {
	l.mu.Lock()
	c := l.calls[f.ID]
	if f.Kind == wire.KindReply {
		delete(l.calls, f.ID)
	}
	l.mu.Unlock()
	switch {
	case c != nil && f.Kind == wire.KindReply:
		c.reply <- f
		return nil
	case c != nil && c.run != nil && f.Kind == wire.KindOutput:
		return c.run.keep(f.Payload)
	case c != nil && c.run != nil && f.Kind == wire.KindQuestion:
		return c.run.ask(f)
	}
	return wire.Nonsense("an unexpected frame of kind %q", f.Kind)
}

func (l *link) works(ctx context.Context) bool {
	if isClosed(l.gone) || l.unfit.Load() {
		return false
	}
	if l.heard.within(l.timing.fresh) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, l.timing.probe)
	defer cancel()
	_, err := l.request(ctx, wire.Frame{Kind: wire.KindPing})
	return err == nil
}

func (l *link) describe(ctx context.Context, sandbox wire.Narrowing) (Facts, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, l.timing.reply, fmt.Errorf("the node did not answer within %v", l.timing.reply))
	defer cancel()
	reply, err := l.request(ctx, wire.JSON(wire.KindDescribe, 0, sandbox))
	if err != nil {
		return Facts{}, err
	}
	var facts Facts
	if err := l.decode(reply, &facts); err != nil {
		return Facts{}, err
	}
	return facts.Clean(), nil
}

// decode drops the link if f does not parse.
func (l *link) decode(f wire.Frame, message any) error {
	err := f.Decode(message)
	if err != nil {
		err = fromNode(err)
		l.drop(err)
	}
	return err
}

// request makes a call that has nothing but a reply.
func (l *link) request(ctx context.Context, f wire.Frame) (wire.Frame, error) {
	c, err := l.start(f, nil)
	if err != nil {
		return wire.Frame{}, err
	}
	select {
	case reply := <-c.reply:
		return reply, nil
	case <-l.gone:
		return wire.Frame{}, l.why
	case <-ctx.Done():
		return wire.Frame{}, context.Cause(ctx)
	}
}

// start sends f under a new id. An error means that nothing was sent.
func (l *link) start(f wire.Frame, r *run) (*call, error) {
	l.mu.Lock()
	if l.why != nil {
		l.mu.Unlock()
		return nil, l.why
	}
	l.lastID++
	c := &call{id: l.lastID, reply: make(chan wire.Frame, 1), run: r}
	l.calls[c.id] = c
	l.mu.Unlock()
	f.ID = c.id
	l.send(f)
	return c, nil
}

// send queues f, and never waits: a write blocks while the other side does not read, and callers have time limits to keep.
func (l *link) send(f wire.Frame) {
	l.mu.Lock()
	l.unsent = f.Append(l.unsent)
	overflows := len(l.unsent) > maxUnsent
	l.mu.Unlock()
	if overflows {
		l.drop(errors.New("the node does not read what it is sent"))
	}
	signal(l.queued)
}

// writeFrames writes what is queued. It also pings, since a network that is cut tells neither side.
func (l *link) writeFrames(out io.Writer) error {
	pings := time.NewTicker(l.timing.ping)
	defer pings.Stop()
	var ping *call
	for {
		select {
		case <-l.gone:
			return l.why
		case <-pings.C:
			if ping == nil || len(ping.reply) > 0 {
				ping, _ = l.start(wire.Frame{Kind: wire.KindPing}, nil)
			}
		case <-l.queued:
			l.mu.Lock()
			frames := l.unsent
			l.unsent = nil
			l.mu.Unlock()
			if len(frames) == 0 {
				continue
			}
			if _, err := out.Write(frames); err != nil {
				return errLost
			}
		}
	}
}

// signal wakes whoever waits on c, which has room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
