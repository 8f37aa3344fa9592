package node

import (
	"context"
	"errors"
	"io"
	"sync"

	"gateway/shell/egress"
	"gateway/shell/ssh/wire"
)

var errStopped = errors.New("the gateway stopped it")

// run is one command's part of the connection. It sends output and questions to the gateway, and receives credit and answers.
type run struct {
	id       uint32
	out      *wire.Writer
	hungUp   <-chan struct{}
	stop     context.CancelCauseFunc
	credited chan struct{}

	mu       sync.Mutex
	window   int // how much more output it may send
	asked    uint32
	awaiting map[uint32]chan bool
}

// newRun takes the ctx of the connection.
func newRun(ctx context.Context, id uint32, out *wire.Writer) *run {
	return &run{
		id: id, out: out, hungUp: ctx.Done(), credited: make(chan struct{}, 1), window: wire.Window, awaiting: map[uint32]chan bool{},
	}
}

func (r *run) receive(f wire.Frame) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch f.Kind {
	case wire.KindCredit:
		var credit int
		if err := f.Decode(&credit); err != nil || credit <= 0 || credit > wire.Window-r.window {
			return wire.Nonsense("credit for output that was not sent")
		}
		r.window += credit
		select {
		case r.credited <- struct{}{}:
		default:
		}
	case wire.KindAnswer:
		var answer wire.Answer
		if err := f.Decode(&answer); err != nil {
			return err
		}
		if waiting := r.awaiting[answer.Number]; waiting != nil {
			waiting <- answer.Allow
			delete(r.awaiting, answer.Number)
		}
	default:
		r.stop(errStopped)
	}
	return nil
}

// Write sends output as fast as the gateway takes it, which makes the command wait.
func (r *run) Write(output []byte) (int, error) {
	for rest := output; len(rest) > 0; {
		r.mu.Lock()
		size := min(len(rest), r.window, wire.MaxOutput)
		r.window -= size
		r.mu.Unlock()
		if size > 0 {
			r.out.SendSoon(wire.Frame{Kind: wire.KindOutput, ID: r.id, Payload: rest[:size]})
			rest = rest[size:]
			continue
		}
		select {
		case <-r.credited:
		case <-r.hungUp:
			return len(output) - len(rest), io.ErrClosedPipe
		}
	}
	return len(output), nil
}

// ask is an [egress.AskFunc]. The runner bounds how many wait at once.
func (r *run) ask(ctx context.Context, q egress.Question) bool {
	answer := make(chan bool, 1)
	r.mu.Lock()
	r.asked++
	number := r.asked
	r.awaiting[number] = answer
	r.mu.Unlock()
	if r.out.Send(wire.JSON(wire.KindQuestion, r.id, wire.Question{Number: number, Question: q})) != nil {
		return false
	}
	select {
	case allow := <-answer:
		return allow
	case <-ctx.Done():
		return false
	}
}

// reply says nothing of a command that ended because the connection did. The gateway has not stopped it,
// and reports its outcome as unknown.
func (r *run) reply(ending wire.Ending) {
	select {
	case <-r.hungUp:
	default:
		_ = r.out.Send(wire.JSON(wire.KindReply, r.id, ending.Clean())) // the session's reader notices a lost connection
	}
}
