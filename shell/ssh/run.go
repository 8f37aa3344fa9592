package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"gateway/config/secret"
	"gateway/shell"
	"gateway/shell/egress"
	"gateway/shell/ssh/wire"
)

const (
	// maxAsking is how many of one run's questions may be open, and maxHosts how many hosts it may ask about in all.
	// Further ones are answered with no.
	maxAsking = 256
	maxHosts  = 64
)

// runner is a hold on a link, for commands under one channel's sandbox.
type runner struct {
	link    *link
	release func()
	sandbox wire.Narrowing
	secrets []secret.Value
}

// Close implements [shell.Runner].
func (r *runner) Close() error {
	r.release()
	return nil
}

// Run implements [shell.Runner]. An error wraps [shell.ErrRefused] if the node's rules forbid the command.
func (r *runner) Run(ctx context.Context, c shell.Command) (shell.Exit, error) {
	if ctx.Err() != nil {
		return shell.Exit{}, fmt.Errorf("the command was not started: %w", context.Cause(ctx))
	}
	request, err := r.request(c)
	if err != nil {
		return shell.Exit{}, err
	}
	running := newRun(ctx, r.link, c)
	defer running.withdrawQuestions()
	call, err := r.link.start(request, running)
	if err != nil {
		return shell.Exit{}, notSentError{err}
	}
	reply, err := running.follow(ctx, call, c.Timeout)
	var ending wire.Ending
	if err == nil {
		err = r.link.decode(reply, &ending)
	}
	if err != nil {
		return shell.Exit{}, unknown(err)
	}
	return exitOf(ending.Clean())
}

func unknown(why error) error {
	return fmt.Errorf("%w: %w. The command may have run, so look before you send it again", shell.ErrOutcomeUnknown, why)
}

// notSentError wraps [shell.ErrNotSent] with other words, since that one's are about environments.
type notSentError struct{ why error }

func (e notSentError) Error() string { return "the command was not sent: " + e.why.Error() }
func (notSentError) Unwrap() error   { return shell.ErrNotSent }

func (r *runner) request(c shell.Command) (wire.Frame, error) {
	if _, err := c.Input(); err != nil {
		return wire.Frame{}, err
	}
	words := strings.Join(append([]string{c.Script}, c.Args...), " ")
	// JSON would replace such bytes, and other text would run than was approved.
	if slices.ContainsFunc(append([]string{words, c.Dir}, c.Env...), func(text string) bool { return !utf8.ValidString(text) }) {
		return wire.Frame{}, errors.New("a command for a server, its arguments and its variables must be valid UTF-8")
	}
	n := c.Network
	request := wire.Run{
		Script: c.Script, Args: c.Args, Dir: c.Dir, Env: c.Env, Timeout: c.Timeout, Mode: c.Mode, Detach: c.Detach,
		Network: wire.Network{Hosts: n.Hosts, Listed: n.Listed, Public: n.Public, Conversation: n.Conversation, Asks: n.Ask != nil},
		Origin:  c.Origin, Sandbox: r.sandbox,
	}
	for _, value := range r.secrets {
		if strings.Contains(words, value.Reveal()) {
			request.Secrets = append(request.Secrets, value.Reveal())
		}
	}
	f := wire.JSON(wire.KindRun, 0, request)
	if len(f.Payload) > wire.MaxFromGateway {
		return wire.Frame{}, errors.New("the command is too long for a server; pass large input in a file")
	}
	return f, nil
}

func exitOf(e wire.Ending) (shell.Exit, error) {
	reason := errors.New(cmp.Or(e.Reason, "the node gave no reason"))
	switch e.Outcome {
	case wire.Ran:
		return shell.Exit{
			Code: e.Code, TimedOut: e.TimedOut, Stopped: e.Stopped, Killed: e.Killed, Hints: e.Hints, Reached: e.Reached, Refused: e.Refused,
		}, nil
	case wire.Refused:
		return shell.Exit{}, fmt.Errorf("%w: %w", shell.ErrRefused, reason)
	case wire.NotStarted:
		return shell.Exit{}, reason
	default:
		return shell.Exit{}, unknown(reason)
	}
}

// run is a command in progress. The link's reader leaves output and questions here, and its caller's goroutine takes the output.
type run struct {
	link    *link
	output  io.Writer
	arrived chan struct{}
	written int // since the last credit

	askPerson func(egress.Question) bool // nil if there is nobody
	endAsking context.CancelFunc
	asking    sync.WaitGroup

	mu      sync.Mutex
	pending []byte
	window  int // how much more the node may send
	open    int // questions
	hosts   map[egress.Question]bool
	over    bool
}

func newRun(ctx context.Context, l *link, c shell.Command) *run {
	r := &run{link: l, output: c.Output, arrived: make(chan struct{}, 1), window: wire.Window, hosts: map[egress.Question]bool{}}
	ctx, r.endAsking = context.WithCancel(ctx)
	if c.Network.Ask != nil {
		r.askPerson = func(q egress.Question) bool { return c.Network.Ask(ctx, q) }
	}
	return r
}

// follow passes on the output until the node replies, or has had its time to.
func (r *run) follow(ctx context.Context, c *call, timeout time.Duration) (wire.Frame, error) {
	grace, stop := r.link.timing.grace, wire.Frame{Kind: wire.KindStop, ID: c.id}
	overdue := make(chan struct{}, 1)
	if timeout > 0 {
		defer time.AfterFunc(timeout+grace, func() { signal(overdue) }).Stop()
	}
	// On a goroutine of its own, so that a slow writer does not delay the stop.
	defer context.AfterFunc(ctx, func() {
		r.link.send(stop)
		time.AfterFunc(grace, func() { signal(overdue) })
	})()
	defer r.deliver(c.id)
	for {
		var err error
		select {
		case reply := <-c.reply:
			return reply, nil
		case <-r.arrived:
			r.deliver(c.id)
			continue
		case <-r.link.gone:
			err = r.link.why
		case <-overdue:
			err = fmt.Errorf("the server did not end the command within %v of its stop or time limit", grace)
		}
		if len(c.reply) > 0 { // it came first
			return <-c.reply, nil
		}
		r.link.unfit.Store(true)
		r.link.send(stop)
		return wire.Frame{}, err
	}
}

// keep takes output from the link's reader.
func (r *run) keep(output []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.window -= len(output); r.window < 0 || len(output) == 0 {
		return wire.Nonsense("output that had no credit")
	}
	r.pending = append(r.pending, output...)
	signal(r.arrived)
	return nil
}

// deliver writes the output that has arrived. It gives credit in large steps, so a short command needs none.
func (r *run) deliver(id uint32) {
	r.mu.Lock()
	output := r.pending
	r.pending = nil
	r.mu.Unlock()
	if len(output) > 0 && r.output != nil {
		_, _ = r.output.Write(output) // as on this host, a writer's failure does not stop the command
	}
	if r.written += len(output); r.written >= wire.Window/2 {
		r.mu.Lock()
		r.window += r.written
		r.mu.Unlock()
		r.link.send(wire.JSON(wire.KindCredit, id, r.written))
		r.written = 0
	}
}

// ask takes a question from the link's reader, and has it answered in the background.
func (r *run) ask(f wire.Frame) error {
	var asked wire.Question
	if err := f.Decode(&asked); err != nil {
		return err
	}
	answer := func(allow bool) {
		r.link.send(wire.JSON(wire.KindAnswer, f.ID, wire.Answer{Number: asked.Number, Allow: allow}))
	}
	// The host goes on a card, so it must be no more than a name or an address.
	d, isHost := egress.ParseDestination(asked.String())
	q := egress.Question{Host: d.Host(), Port: d.Port, Private: asked.Private || d.IsPrivate()}

	r.mu.Lock()
	defer r.mu.Unlock()
	if !isHost || r.askPerson == nil || r.over || r.open == maxAsking || len(r.hosts) == maxHosts && !r.hosts[q] {
		answer(false)
		return nil
	}
	r.open++
	r.hosts[q] = true
	r.asking.Go(func() {
		allow := r.askPerson(q)
		r.mu.Lock()
		r.open--
		r.mu.Unlock()
		answer(allow)
	})
	return nil
}

func (r *run) withdrawQuestions() {
	r.mu.Lock()
	r.over = true
	r.mu.Unlock()
	r.endAsking()
	r.asking.Wait()
}
