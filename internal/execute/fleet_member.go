package execute

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"time"

	"gateway/approval"
	"gateway/internal/telemetry/metrics"
	"gateway/shell"
	"gateway/shell/target"
)

// member is one server's part in a fleet.
type member struct {
	target   target.Target
	release  chan string // gets "" when the command may be sent, or else why not
	released bool
	answer   // set by its goroutine, before it reports its end on the fleet's news
}

// serve takes one server from connecting to its answer. It does not connect if there is a reason to halt.
func (f *fleet) serve(ctx context.Context, m *member, halt string) {
	ended := notStarted(halt)
	if halt == "" {
		ended = f.connectAndRun(ctx, m)
	}
	ended.Server, ended.Ending = m.target.Server.Name, f.Mask.Mask(ended.Ending)
	m.answer = ended
	f.board.end(ended.Server)
	f.news <- m
}

func (f *fleet) connectAndRun(ctx context.Context, m *member) answer {
	runner, err := f.Places.Prepare(ctx, m.target, nil)
	if err != nil {
		return notRun(ctx, err)
	}
	defer runner.Close()
	f.news <- m
	if halt := <-m.release; halt != "" {
		return notStarted(halt)
	}
	ended, err := f.runOn(ctx, runner, m.target.Server.Name)
	if !errors.Is(err, shell.ErrNotSent) {
		return ended
	}
	again, err := f.Places.Prepare(ctx, m.target, nil) // the connection went while the server waited to be released
	if err != nil {
		return notRun(ctx, err)
	}
	defer again.Close()
	ended, _ = f.runOn(ctx, again, m.target.Server.Name)
	return ended
}

// runOn sends the command to one server. The answer already describes any error, which is returned only for a retry.
func (f *fleet) runOn(ctx context.Context, runner shell.Runner, server string) (answer, error) {
	out, sum, c := f.newOutput(), sha256.New(), f.command
	defer out.whole.Close()
	c.Output = io.MultiWriter(out.masked, sum)
	f.board.start(server, out.screen)
	began := time.Now()
	exit, err := runner.Run(ctx, c)
	took := time.Since(began)
	_ = out.masked.Close() // a capture takes every write
	metrics.Command(string(c.Mode), outcomeLabel(exit, err), took)

	var ended answer
	switch {
	case errors.Is(err, shell.ErrOutcomeUnknown):
		ended.State, ended.Ending = approval.ServerUnknown, err.Error()
	case err != nil:
		return notRun(ctx, err), err
	case exit.Code != 0 || exit.TimedOut || exit.Stopped:
		ended.State, ended.Ending, ended.ExitCode = approval.ServerFailed, describeExit(ctx, exit, c.Timeout), exit.Code
	default:
		ended.State, ended.Ending = approval.ServerDone, describeExit(ctx, exit, c.Timeout)
	}
	ended.Took, ended.Reached, ended.Refused = took, f.Mask.MaskAll(exit.Reached), f.Mask.MaskAll(exit.Refused)
	ended.Output, ended.notes = out.screen.Summary(), f.Mask.Mask(joinLines(append([]string{leftRunning(exit)}, exit.Hints...)...))
	digest := [sha256.Size]byte(sum.Sum(nil))
	if out.whole.Total() > MaxOutput {
		ended.digest = digest
	}
	f.archive.add(server, digest, out.whole)
	return ended, err
}

func notStarted(why string) (a answer) {
	a.State, a.Ending = approval.ServerNotStarted, "not started: "+why
	return a
}

// notRun is the answer of a server that could not be reached, or would not run the command.
func notRun(ctx context.Context, err error) (a answer) {
	switch {
	case errors.Is(err, shell.ErrRefused):
		a.State, a.Ending = approval.ServerRefused, err.Error()
		return a
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return notStarted(err.Error())
}
