package node

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"gateway/shell/ssh/wire"
)

// maxRuns bounds the commands that one connection runs at once.
const maxRuns = 64

var errTooMany = fmt.Errorf("the server already runs %d commands for this gateway; try again when some have ended", maxRuns)

// session is one gateway's connection.
type session struct {
	node    *Node
	out     *wire.Writer
	running sync.WaitGroup

	mu   sync.Mutex
	runs map[uint32]*run
}

// Serve speaks the protocol on in and out until in ends, the gateway falls silent or breaks the protocol,
// or ctx ends. It then ends its commands, and returns once they have. Closing in and out must interrupt them.
func (n *Node) Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	ctx, end := context.WithCancelCause(ctx)
	context.AfterFunc(ctx, func() {
		in.Close()
		out.Close()
	})
	silence := time.AfterFunc(n.silence, func() { end(fmt.Errorf("the gateway was silent for %v", n.silence)) })
	defer silence.Stop()

	s := &session{node: n, out: wire.NewWriter(out), runs: map[uint32]*run{}}
	_, err := io.WriteString(out, wire.Hello(wire.Version))
	for frames := bufio.NewReader(in); err == nil; {
		var f wire.Frame
		if f, err = wire.Read(frames, wire.MaxFromGateway); err == nil {
			silence.Reset(n.silence)
			err = s.receive(ctx, f)
		}
	}
	if !errors.Is(err, wire.ErrNonsense) {
		err = errHungUp
	}
	end(err)
	s.running.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closeRunners()
	if err := context.Cause(ctx); !errors.Is(err, errHungUp) {
		return err
	}
	return nil
}

var errHungUp = errors.New("the connection ended")

func (s *session) receive(ctx context.Context, f wire.Frame) error {
	s.mu.Lock()
	r := s.runs[f.ID]
	s.mu.Unlock()
	switch f.Kind {
	case wire.KindPing:
		return s.out.Send(wire.Frame{Kind: wire.KindReply, ID: f.ID})
	case wire.KindDescribe:
		var narrowing wire.Narrowing
		if err := f.Decode(&narrowing); err != nil {
			return err
		}
		return s.out.Send(wire.JSON(wire.KindReply, f.ID, s.node.Describe(narrowing).Clean()))
	case wire.KindRun:
		if r != nil {
			return wire.Nonsense("a second run with one id")
		}
		return s.start(ctx, f)
	case wire.KindStop, wire.KindCredit, wire.KindAnswer:
		if r == nil { // it has just ended
			return nil
		}
		return r.receive(f)
	default:
		return wire.Nonsense("a frame of kind %q", f.Kind)
	}
}

func (s *session) start(ctx context.Context, f wire.Frame) error {
	var request wire.Run
	if err := f.Decode(&request); err != nil {
		return err
	}
	s.mu.Lock()
	full := len(s.runs) == maxRuns
	s.mu.Unlock()
	if full {
		r, _ := s.node.currentRules() // for its secrets
		return s.out.Send(wire.JSON(wire.KindReply, f.ID, s.node.refuse(r, request, errTooMany).Clean()))
	}
	r := newRun(ctx, f.ID, s.out)
	ctx, r.stop = context.WithCancelCause(ctx)
	s.mu.Lock()
	s.runs[f.ID] = r
	s.mu.Unlock()
	s.running.Go(func() {
		defer r.stop(nil)
		ending := s.node.execute(ctx, request, r, r.ask)
		s.mu.Lock()
		delete(s.runs, f.ID)
		s.mu.Unlock()
		r.reply(ending)
	})
	return nil
}
