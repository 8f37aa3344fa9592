package box

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed" // for the scripts that run in a box
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"gateway/config"
	"gateway/shell"
)

// Process is a program to start in a box.
type Process struct {
	Argv           []string // which anyone in the box can read, so never a script or a secret
	Input          string   // empty, or one line; no end of input need follow
	Env            []string // NAME=value, on top of the image's; the last of a name wins
	Stdout, Stderr io.Writer
}

// EnvMap returns Env as the vendors' APIs take it.
func (p Process) EnvMap() map[string]string {
	env := make(map[string]string, len(p.Env))
	for _, pair := range p.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

// Spawn runs p, and returns when it has ended or ctx has. It writes from one
// goroutine at a time, and never after it returns. An error means that p did
// not start, unless it wraps [shell.ErrOutcomeUnknown].
type Spawn func(ctx context.Context, p Process) error

// ErrStuck reports a command that could not be ended. Only destroying its box will end it.
var ErrStuck = errors.New("the command could not be ended, so its environment is being replaced")

// Lost returns the error for a process that may have started.
func Lost(cause error) error {
	// The cause is not wrapped: were it ErrNotSent, the command would be sent again.
	return fmt.Errorf("%w: lost contact with the environment: %s", shell.ErrOutcomeUnknown, cause.Error())
}

//go:embed keeper.sh
var keeperScript string

const (
	termGrace    = 2 * time.Second
	stopPatience = 30 * time.Second
)

// Runner is the [shell.Runner] of a box that is not on this host.
type Runner struct {
	Spec  Spec
	Spawn Spawn
	Env   []string // NAME=value pairs that the environment's own override
}

// Close does nothing. A back end that holds something has its own.
func (*Runner) Close() error { return nil }

// folder returns where dir is in the box. The host's workspace stands for working_dir.
func (r *Runner) folder(dir string) string {
	if rel, ok := config.Relative(r.Spec.Workspace, dir); ok {
		dir = rel
	}
	if path.IsAbs(dir) {
		return dir
	}
	return path.Join(r.Spec.WorkingDir, dir)
}

// Run implements [shell.Runner]. A box is its own boundary, so a confined
// command and an unconfined one run alike.
func (r *Runner) Run(ctx context.Context, c shell.Command) (shell.Exit, error) {
	if c.Mode == shell.LookOnly {
		return shell.Exit{}, fmt.Errorf("the %s back end cannot hold a command to looking only; run it as an ordinary command",
			r.Spec.Backend)
	}
	if ctx.Err() != nil {
		return StoppedEarly, nil
	}
	input, err := c.Input()
	if err != nil {
		return shell.Exit{}, err
	}
	id, action := "gateway-"+rand.Text(), "run"
	if c.Detach {
		action = "detach"
	}
	var expired <-chan time.Time
	if c.Timeout > 0 {
		expired = time.After(c.Timeout)
	}

	// Hanging up would leave the process running, so the line outlasts ctx.
	line, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	var said report
	ended := make(chan error, 1)
	go func() {
		defer hangUp()
		ended <- r.Spawn(line, Process{
			Argv:   keeper(id, action, r.folder(c.Dir), shell.Loader, "\n"),
			Input:  input,
			Env:    slices.Concat(r.Env, r.Spec.EnvList(), c.Env, []string{"GATEWAY_KEEPER=" + id}),
			Stdout: cmp.Or(c.Output, io.Discard),
			Stderr: &said,
		})
	}()

	var exit shell.Exit
	select {
	case <-line.Done():
	case <-expired:
		exit.TimedOut = true
	case <-ctx.Done():
		exit.Stopped = true
	}
	if exit.TimedOut || exit.Stopped {
		exit.Killed = stop(line, r.Spawn, id)
		hangUp()
	}
	err = <-ended
	code, finished := said.code()
	switch {
	case finished:
		exit.Code = code
		exit.Killed = append(exit.Killed, said.killed()...)
		slices.Sort(exit.Killed)
		exit.Killed = slices.Compact(exit.Killed)
		return exit, nil
	case err == nil:
		err = Lost(fmt.Errorf("the command ended with no exit code %s", bytes.TrimSpace(said.text)))
	case !errors.Is(err, shell.ErrOutcomeUnknown):
		return shell.Exit{}, err
	}
	// With its keeper out of reach, the command may still be running unwatched.
	if exit.TimedOut || exit.Stopped || !abandon(ctx, r.Spawn, id) {
		err = fmt.Errorf("%w; %w", err, ErrStuck)
	}
	return shell.Exit{}, err
}

func keeper(args ...string) []string {
	return append([]string{"/bin/sh", "-c", keeperScript, "keeper"}, args...)
}

func signal(ctx context.Context, spawn Spawn, id, name string) (*report, error) {
	var said report
	return &said, spawn(ctx, Process{Argv: keeper(id, name), Stdout: io.Discard, Stderr: &said})
}

// stop signals a command until running ends or patience does, and returns what it signalled.
func stop(running context.Context, spawn Spawn, id string) (killed []string) {
	patient, cancel := context.WithTimeout(context.WithoutCancel(running), stopPatience)
	defer cancel()
	for name := "TERM"; running.Err() == nil && patient.Err() == nil; {
		said, _ := signal(patient, spawn, id, name) // a failure is tried again
		// Finding nothing may mean that the command has yet to start.
		pause := termGrace / 10
		if bytes.Contains(said.text, []byte(killedPrefix)) {
			killed, name, pause = append(killed, said.killed()...), "KILL", termGrace
		}
		select {
		case <-running.Done():
		case <-time.After(pause):
		}
	}
	return killed
}

// abandon kills what remains of a command, and reports whether the box answered.
func abandon(ctx context.Context, spawn Spawn, id string) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopPatience)
	defer cancel()
	said, _ := signal(ctx, spawn, id, "KILL") // the report tells
	_, answered := said.code()
	return answered
}

// report is the end of what the keeper script wrote to standard error.
type report struct{ text []byte }

const (
	maxReport    = 16 << 10
	killedPrefix = "killed "
)

func (r *report) Write(p []byte) (int, error) {
	r.text = append(r.text, p...)
	r.text = r.text[max(0, len(r.text)-maxReport):]
	return len(p), nil
}

func (r *report) lines(prefix string) []string {
	var values []string
	for line := range strings.Lines(string(r.text)) {
		if value, ok := strings.CutPrefix(line, prefix); ok {
			values = append(values, strings.ToValidUTF8(strings.TrimSpace(value), ""))
		}
	}
	return values
}

func (r *report) code() (code int, ok bool) {
	codes := r.lines("exit ")
	if len(codes) == 0 {
		return 0, false
	}
	code, err := strconv.Atoi(codes[len(codes)-1])
	return code, err == nil
}

// killed leaves out the command's own shell, and what ended before it could be named.
func (r *report) killed() []string {
	return slices.DeleteFunc(r.lines(killedPrefix), func(command string) bool {
		program, rest, _ := strings.Cut(command, " ")
		return command == "" || strings.HasSuffix(program, "sh") && strings.HasPrefix(program, "/") && strings.HasPrefix(rest, "-c ")
	})
}
