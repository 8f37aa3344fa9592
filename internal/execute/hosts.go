package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/internal/broker"
	"gateway/shell"
	"gateway/shell/egress"
)

const (
	// maxHostCards is how many cards one command may raise, less those that its turn has waiting. Further hosts are refused.
	maxHostCards = 5
	// maxAnswers is how many answers that took no card are kept. The rest are worked out again.
	maxAnswers = 64
)

// hostGate answers the questions of one running command: from what people
// have approved already, or else with a card.
type hostGate struct {
	*Executor
	command *approval.Request
	prompt  func(ctx context.Context, request string)

	life   context.Context // ends with the command
	end    context.CancelFunc
	asking sync.WaitGroup

	mu      sync.Mutex
	answers map[egress.Question]*hostAnswer
	cards   int
	full    bool // a host was refused for want of cards
}

// hostAnswer is shared by all the connections that have one question.
type hostAnswer struct {
	ready chan struct{} // closed once the verdict is set
	hostVerdict
}

type hostVerdict struct {
	allowed bool
	why     string // for a refusal
	denied  bool   // a person said no
	carded  bool
}

// openGate gives c the hosts on its card, and a way to ask for others. The caller closes the gate once c has ended.
func (a *attempt) openGate(ctx context.Context, p *plan, c *shell.Command) *hostGate {
	g := &hostGate{Executor: a.Executor, command: a.Request, prompt: a.Prompt, answers: map[egress.Question]*hostAnswer{}}
	g.life, g.end = context.WithCancel(ctx)
	if a.Request.WasApproved() {
		c.Network.Hosts = a.Request.Target.Hosts
	}
	if p.place.AsksForHosts(c.Mode) {
		c.Network.Ask = g.ask
	}
	return g
}

// close ends all questions. It returns refused, with the hosts that were still waiting for an answer.
func (g *hostGate) close(refused []string) []string {
	g.mu.Lock()
	g.end() // under the lock, so that no question starts after this
	g.mu.Unlock()
	g.asking.Wait()
	var waiting []string
	for q, answer := range g.answers {
		if answer.carded && !answer.allowed && !slices.Contains(refused, q.String()) {
			waiting = append(waiting, q.String())
		}
	}
	slices.Sort(waiting)
	return append(refused, slices.Compact(waiting)...)
}

// ask is an [egress.AskFunc]. A card outlasts a client that gives up, so that its next try finds the answer.
func (g *hostGate) ask(ctx context.Context, q egress.Question) bool {
	answer := g.answerTo(q)
	if answer == nil {
		return false
	}
	select {
	case <-answer.ready:
		return answer.allowed
	case <-ctx.Done():
		return false
	}
}

// answerTo starts to answer q, unless that has been done. It returns nil once the command has ended.
func (g *hostGate) answerTo(q egress.Question) *hostAnswer {
	g.mu.Lock()
	defer g.mu.Unlock()
	if answer := g.answers[q]; answer != nil || g.life.Err() != nil {
		return answer
	}
	answer := &hostAnswer{ready: make(chan struct{})}
	g.answers[q] = answer
	g.asking.Go(func() {
		v, err := g.decide(q)
		if err != nil {
			v.why = g.whyUnanswered(err, v.carded)
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		if !v.carded && len(g.answers) > maxAnswers {
			delete(g.answers, q)
		}
		answer.hostVerdict = v
		close(answer.ready)
	})
	return answer
}

func (g *hostGate) whyUnanswered(err error, carded bool) string {
	if busy, ok := errors.AsType[broker.BusyError](err); ok {
		return string(busy)
	}
	if g.life.Err() != nil {
		why := "the command ended before anyone had answered"
		if carded && g.command.MayBeRetried() {
			why += "; the card stays open until this turn ends, and another try waits for its answer"
		}
		return why
	}
	g.Current.Newest().Log.Warn("cannot ask about a host", zap.String("request", g.command.ID), zap.Error(err))
	return "nobody could be asked"
}

// decide puts q to the newest config, then to earlier answers, and last to a person.
func (g *hostGate) decide(q egress.Question) (v hostVerdict, err error) {
	if g.Mask.Mask(q.Host) != q.Host {
		return hostVerdict{why: "its name holds a secret", denied: true}, nil
	}
	p := &plan{generation: g.Current.Newest()}
	if p.policy, _, err = p.generation.Asker(g.life, g.command.Source); err != nil {
		return v, err
	}
	if p.verdict = p.policy.JudgeHost(g.command, q); p.verdict.Outcome != approval.Ask {
		return hostVerdict{why: p.verdict.Why}, nil
	}
	if granted, err := g.granted(p, q); err != nil || granted {
		return hostVerdict{allowed: granted}, err
	}
	var earlier []approval.Request // in the store, so they outlast a restart
	if turn := g.command.Turn; turn != 0 {
		if earlier, err = p.generation.Store.Read(g.life).RequestsWithHosts(turn); err != nil {
			return v, err
		}
	}
	if v, found, err := g.recall(p, q, earlier); found {
		return v, err
	}
	if !g.takeCard(earlier) {
		return hostVerdict{why: tooManyHosts()}, nil
	}
	r := approval.HostRequest(g.command, q)
	if err = g.Broker.Raise(g.life, p.policy, p.verdict, &r); err == nil {
		if g.prompt != nil {
			g.prompt(g.life, r.ID)
		}
		r, err = g.Broker.Await(g.life, r.ID)
	}
	v = verdictOf(&r)
	v.carded = true
	return v, err
}

func tooManyHosts() string {
	return fmt.Sprintf("one command may ask about only %d hosts, counting the cards that still wait in its turn", maxHostCards)
}

func (g *hostGate) takeCard(earlier []approval.Request) bool {
	var waiting int
	for _, r := range earlier {
		if r.State == approval.Pending && r.Parent != g.command.ID {
			waiting++
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.cards+waiting >= maxHostCards {
		g.full = true
		return false
	}
	g.cards++
	return true
}

func verdictOf(r *approval.Request) hostVerdict {
	switch {
	case r.WasApproved():
		return hostVerdict{allowed: true}
	case r.DeniedBy != nil && r.Reason != "":
		return hostVerdict{denied: true, why: "denied by " + r.DeniedBy.Called() + " (" + strings.Join(strings.Fields(r.Reason), " ") + ")"}
	case r.DeniedBy != nil:
		return hostVerdict{denied: true, why: "denied by " + r.DeniedBy.Called()}
	case r.State == approval.TimedOut:
		return hostVerdict{why: "nobody approved it in time"}
	}
	return hostVerdict{why: cmp.Or(r.Reason, "its request was cancelled")}
}

// granted reports whether one of the requester's grants answers q.
func (g *hostGate) granted(p *plan, q egress.Question) (bool, error) {
	now := time.Now()
	grants, err := p.generation.Store.Read(g.life).Grants(g.command.Source.Channel, g.command.Source.From.ID, now)
	for _, grant := range grants {
		if p.policy.GrantsHost(grant, g.command, q, now) {
			if approver, err := p.today(g.life, grant.Approver); err == nil && p.policy.StillGrants(approver) {
				return true, nil
			}
		}
	}
	return false, err
}

// recall looks for an answer to q on the earlier cards of the turn, newest first. It waits for
// one that is still pending, as when its command gave up and this is the next try.
func (g *hostGate) recall(p *plan, q egress.Question, earlier []approval.Request) (v hostVerdict, found bool, err error) {
	for _, r := range slices.Backward(earlier) {
		if !r.Answers(q, g.command.Target.Pins) {
			continue
		}
		waits := r.Kind == approval.Connection && r.State == approval.Pending
		if waits {
			if r, err = g.Broker.Await(g.life, r.ID); err != nil {
				return hostVerdict{carded: true}, true, err
			}
		}
		found = waits || r.Kind == approval.Connection && r.DeniedBy != nil
		if r.WasApproved() {
			found = g.stillApproved(p, &r)
		}
		if found {
			v = verdictOf(&r)
			v.carded = waits
			return v, true, nil
		}
	}
	return v, false, nil
}

// stillApproved reports whether the newest config stands behind an earlier card.
func (g *hostGate) stillApproved(p *plan, r *approval.Request) bool {
	var approvers []approval.Person
	for _, by := range r.Approvals {
		if by, err := p.today(g.life, by); err == nil {
			approvers = append(approvers, by)
		}
	}
	return p.policy.StillApproved(r, p.verdict, approvers) == nil
}

// refusal returns why the gate refused a host, if it did. The gate must be closed.
func (g *hostGate) refusal(hostPort string) (hostVerdict, bool) {
	for q, answer := range g.answers {
		if q.String() == hostPort && !answer.allowed {
			return answer.hostVerdict, true
		}
	}
	return hostVerdict{why: tooManyHosts()}, g.full
}
