package local

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"gateway/shell"
	"gateway/shell/egress"
	"gateway/shell/local/internal/sockets"
)

const (
	// maxHeld bounds the connections of one command that wait for a person. Further ones are refused,
	// so that those to listed hosts still have room among maxQuestions.
	maxHeld      = 256
	maxQuestions = 512

	maxUnresolved = 5
)

// gate answers the questions that a keeper asks for one command.
type gate struct {
	network
	policy func() egress.Policy
	names  hostNames

	running context.Context //nolint:containedctx // ends with the command, whose detached processes may go on
	end     context.CancelFunc
	asking  sync.WaitGroup
	held    chan struct{}

	mu         sync.Mutex
	tally      egress.Tally
	unresolved []string
}

func newGate(n network) *gate {
	g := &gate{network: n, names: systemNames(), held: make(chan struct{}, maxHeld)}
	g.policy = sync.OnceValue(func() egress.Policy { return n.Policy(n.sandbox) })
	g.running, g.end = context.WithCancel(context.Background())
	return g
}

// serve returns when the keeper closes the line, which it does once the last of the command's processes has ended.
func (g *gate) serve(line *os.File) {
	defer line.Close()
	defer shared.withdraw(g)
	ctx, cancel := context.WithCancel(context.Background())
	var answering errgroup.Group
	answering.SetLimit(maxQuestions)
	packet := make([]byte, sockets.MaxPacket)
	for {
		var q sockets.Question
		if n, err := line.Read(packet); err != nil || json.Unmarshal(packet[:n], &q) != nil {
			break
		}
		answering.Go(func() error {
			a := g.answer(ctx, q)
			a.ID = q.ID
			reply, _ := json.Marshal(a)
			_, _ = line.Write(reply) // fails only if the keeper has gone
			return nil
		})
	}
	cancel()
	_ = answering.Wait()
}

// finish withdraws the questions that people have yet to answer, and returns what became of the command's connections.
func (g *gate) finish() (exit shell.Exit, unresolved []string) {
	g.mu.Lock()
	g.end()
	g.mu.Unlock()
	g.asking.Wait()
	g.mu.Lock()
	defer g.mu.Unlock()
	exit.Reached, exit.Refused = g.tally.Lists()
	return exit, slices.Clone(g.unresolved)
}

func (g *gate) answer(ctx context.Context, q sockets.Question) sockets.Answer {
	switch {
	case q.Topic == sockets.Serving:
		shared.offer(g, q.Server)
		return sockets.Answer{}
	case shared.allows(g, q.Server):
		return sockets.Answer{Addrs: []netip.Addr{q.Addr}}
	case q.Topic == sockets.Connect:
		addrs, errno := g.connect(ctx, q)
		return sockets.Answer{Addrs: addrs[:min(len(addrs), sockets.MaxAddrs)], Errno: errno}
	}
	return sockets.Answer{Errno: syscall.EACCES}
}

func (g *gate) connect(ctx context.Context, q sockets.Question) ([]netip.Addr, syscall.Errno) {
	policy := g.policy()
	d, lookup := g.names.destination(ctx, policy, q)
	// A script that waits for its own server to start must not raise a card.
	vacant := q.Addr.IsLoopback() && q.Server == (sockets.Server{})
	if vacant && policy.Decide(d).Outcome != egress.Allow {
		return nil, syscall.ECONNREFUSED
	}

	var held bool
	addrs, err := policy.Admit(ctx, d, lookup, func(_ context.Context, q egress.Question) bool {
		held = held || g.hold()
		return held && g.Ask(g.running, q)
	})
	if held {
		defer g.asking.Done() // last, so that the result names a host that was still waiting
		<-g.held
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case err == nil:
		g.tally.Reach(d.String())
		return addrs, 0
	case errors.Is(err, egress.ErrRefused):
		g.refuse(d.String())
		return nil, syscall.EACCES
	case errors.As(err, new(*net.DNSError)) && ctx.Err() == nil:
		if len(g.unresolved) < maxUnresolved && !slices.Contains(g.unresolved, d.Host()) {
			g.unresolved = append(g.unresolved, d.Host())
		}
	}
	return nil, syscall.EHOSTUNREACH
}

// hold reports whether one more connection may wait for a person.
func (g *gate) hold() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.Ask == nil || g.running.Err() != nil || len(g.held) == cap(g.held) {
		return false
	}
	g.held <- struct{}{}
	g.asking.Add(1)
	return true
}

// refuse notes a refusal. The caller holds g.mu.
func (g *gate) refuse(hostPort string) {
	_, before := g.tally.Lists()
	g.tally.Refuse(hostPort)
	if g.refused != nil && len(before) < egress.MaxTallied && !slices.Contains(before, hostPort) {
		g.refused(hostPort)
	}
}
