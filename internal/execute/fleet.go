package execute

import (
	"cmp"
	"context"
	"sync"
	"time"

	"gateway/approval"
	"gateway/internal/store"
	"gateway/internal/telemetry/metrics"
	"gateway/shell"
	"gateway/shell/egress"
)

// MaxAtOnce is on how many servers one command runs at a time.
const MaxAtOnce = 64

// fleet is one command that is running on its servers. Each server has a goroutine, which connects and then waits
// to be released. Only [fleet.coordinate] releases them, and only it writes to the store.
type fleet struct {
	*attempt
	command shell.Command // for every server, but for its Output
	members []*member
	news    chan *member // each member is sent once it is connected, and again once it has ended
	board   *board
	archive *archive

	// Only coordinate uses these.
	plan    *plan     // from the newest config that still allows the request
	begun   int       // how many of members have a goroutine
	ready   []*member // connected, and waiting to be released
	unsaved []*member // ended since the last commit
	running int
	ended   int
	halt    string // why no further server is sent the command
}

// runOnServers runs a command that has started on each of its servers, and folds what they say.
func (a *attempt) runOnServers(ctx context.Context, p *plan) Result {
	n, began := len(p.call.Servers), time.Now()
	f := &fleet{attempt: a, plan: p, command: a.commandOf(p), news: make(chan *member, n), board: newBoard(n), archive: newArchive(n, a.Spool)}
	for _, s := range p.call.Servers {
		f.members = append(f.members, &member{target: p.target(a.Source.Agent, s), release: make(chan string, 1)})
	}
	a.caller.Running(f.board)
	gate := a.openGate(ctx, p, &f.command)
	stopTail := a.shareTail(ctx, p.generation.Store, f.board)
	f.coordinate(ctx)
	stopTail()

	var hosts egress.Tally
	answers := make([]answer, n)
	for i, m := range f.members {
		answers[i] = m.answer
		for _, host := range m.Reached {
			hosts.Reach(host)
		}
		for _, host := range m.Refused {
			hosts.Refuse(host)
		}
	}
	report := fold(answers)
	exit := shell.Exit{Code: report.ExitCode, Stopped: ctx.Err() != nil}
	exit.Reached, exit.Refused = hosts.Lists()
	exit.Refused = gate.close(exit.Refused)
	report.Took, report.Reached, report.Refused = time.Since(began), exit.Reached, a.Mask.MaskAll(exit.Refused)

	result := a.record(ctx, report.Result)
	result.Exit, result.Whole, result.Longer = exit, f.archive.whole, report.cut
	result.Footer = joinLines(report.footer, p.timeoutNote(), a.reportHosts(p, gate, exit))
	return result
}

// coordinate returns when every server has ended.
func (f *fleet) coordinate(ctx context.Context) {
	var serving sync.WaitGroup
	defer serving.Wait()
	for f.ended < len(f.members) {
		for ; f.begun < len(f.members) && (!f.Request.Limits.Rolling || f.begun == f.ended); f.begun++ {
			m, halt := f.members[f.begun], f.halt
			serving.Go(func() { f.serve(ctx, m, halt) })
		}
		f.takeNews(<-f.news)
		for len(f.news) > 0 { // so that many share one commit
			f.takeNews(<-f.news)
		}
		f.releaseNext(ctx)
	}
}

func (f *fleet) takeNews(m *member) {
	if m.State == "" {
		f.ready = append(f.ready, m)
		return
	}
	if f.ended++; m.released {
		f.running--
	}
	if m.released || f.halt == "" { // one that was never tried needs no record, to be reported as not started
		f.unsaved = append(f.unsaved, m)
	}
	if f.Request.Limits.Rolling && m.State != approval.ServerDone {
		f.halt = cmp.Or(f.halt, "it was rolling, and stopped at "+m.Server)
	}
	metrics.ServerRun(string(m.State))
}

// releaseNext stores the results so far, and lets as many servers start as there is room for. It commits
// that they are sent the command before they are, so that after a crash the rest are known not to have started.
func (f *fleet) releaseNext(ctx context.Context) {
	if len(f.ready) > 0 && f.halt == "" {
		f.halt = f.whyHalt(ctx)
	}
	var next []*member
	if f.halt == "" {
		next = f.ready[:min(len(f.ready), MaxAtOnce-f.running)]
	}
	if len(next)+len(f.unsaved) > 0 && f.ended < len(f.members) { // the last results are stored with the request's
		if err := f.caller.Commit(func(tx *store.Tx) error { return f.save(tx, next) }); err != nil {
			f.halt = cmp.Or(f.halt, f.Mask.Mask(err.Error()))
		}
		f.unsaved = nil
	}
	if f.halt != "" {
		next = f.ready
	}
	f.ready, f.running = f.ready[len(next):], f.running+len(next)
	for _, m := range next {
		m.released = true
		m.release <- f.halt
	}
}

func (f *fleet) save(tx *store.Tx, next []*member) (err error) {
	for _, m := range f.unsaved {
		err = cmp.Or(err, tx.SetServerProgress(f.Request.ID, m.ServerProgress))
	}
	for _, m := range next {
		err = cmp.Or(err, tx.SetServerProgress(f.Request.ID, interrupted(m.target.Server.Name, approval.ServerUnknown)))
	}
	return err
}

// whyHalt says why no further server may start, or returns "". After a reload,
// the remaining servers start only if the new config still allows the request.
func (f *fleet) whyHalt(ctx context.Context) (why string) {
	if ctx.Err() != nil {
		return context.Cause(ctx).Error()
	}
	if f.Current.Newest() == f.plan.generation {
		return ""
	}
	p, err := f.judge(ctx)
	if err == nil {
		why, err = f.objection(ctx, p)
	}
	if err != nil {
		why = err.Error()
	}
	if why != "" {
		return "the settings have changed: " + f.Mask.Mask(why)
	}
	f.plan = p
	return ""
}

// interrupted is how a server is reported that had not ended when the gateway stopped.
func interrupted(server string, state approval.ServerState) store.ServerProgress {
	ending := "not started: the gateway stopped first"
	if state == approval.ServerUnknown {
		ending = "outcome unknown: the gateway stopped before it could record how this ended"
	}
	return store.ServerProgress{ServerResult: approval.ServerResult{Server: server, State: state, Ending: ending}}
}

// asTheyStood reports the servers of a request that was interrupted. A server with no record was never sent the
// command, unless the store has come from a backup, which may be older than the sending.
func asTheyStood(read store.Reader, r *approval.Request, restored bool) report {
	kept, err := read.ServerProgress(r.ID)
	others := approval.ServerNotStarted
	if err != nil || restored {
		others = approval.ServerUnknown
	}
	known := map[string]store.ServerProgress{}
	for _, p := range kept {
		known[p.Server] = p
	}
	answers := make([]answer, len(r.Target.Servers))
	for i, name := range r.Target.Servers {
		var ok bool
		if answers[i].ServerProgress, ok = known[name]; !ok {
			answers[i].ServerProgress = interrupted(name, others)
		}
	}
	return fold(answers)
}
