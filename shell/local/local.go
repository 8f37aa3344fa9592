// Package local runs commands on this host, fenced in by the kernel.
//
// Start at [New]. A command is confined as asked or does not run, and nothing
// that it starts outlives it. On Linux its parent is a keeper: a small second
// copy of this binary, which is reused and which retires when idle. [Backend]
// adds an environment's packages and setup.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/local/internal/fence"
	"gateway/shell/local/internal/limits"
)

// Options say where commands run and what they may touch.
type Options struct {
	Workspace string
	Home      string // holds the commands' own home and temporary folders; may lie inside Private
	Sandbox   config.Sandbox
	Private   []string // files and folders that commands may not read
	Env       []string // further NAME=value pairs for each command; may override PATH
	// Variables are the gateway's own, from [config.Config.Environ]. Commands get only those that [Inherited] picks.
	Variables map[string]string
	// Refused, if set, is told once of each of the first hosts that a command or a program may not reach.
	Refused func(hostPort string)
	// KeepReady is how long an idle keeper waits for the next command. The default is 15 s.
	KeepReady time.Duration
}

// Runner implements [shell.Runner].
type Runner struct {
	setting  func() (*setting, error)
	launcher launcher
}

var _ shell.Runner = (*Runner)(nil)

// New returns a Runner. It touches nothing until its first command.
func New(o Options) *Runner {
	return &Runner{setting: sync.OnceValues(func() (*setting, error) { return newSetting(o) })}
}

// job is a program that is ready to start.
type job struct {
	path      string
	argv, env []string
	dir       string
	policy    *fence.Policy // nil: unconfined
	folder    limits.Folder
	network   network
	detach    bool
	duplex    bool // false: its output joins its errors
	keepReady time.Duration
}

// network is where a confined job may connect.
type network struct {
	shell.Network
	sandbox config.Sandbox
	refused func(hostPort string) // may be nil
}

// pipes are our ends of a job's streams. Only a duplex job has an output.
type pipes struct{ errors, input, output *os.File }

// Run implements [shell.Runner]. With the sandbox off, a confined command runs
// unconfined; a look-only one, which nobody was asked about, never does.
func (r *Runner) Run(ctx context.Context, c shell.Command) (shell.Exit, error) {
	if ctx.Err() != nil {
		return shell.Exit{}, fmt.Errorf("the command was not started: %w", context.Cause(ctx))
	}
	input, err := c.Input()
	if err != nil {
		return shell.Exit{}, err
	}
	j, err := r.prepare(c.Mode, c.Dir, c.Env)
	if err != nil {
		return shell.Exit{}, err
	}
	j.path, j.detach = shellPath(), c.Detach
	j.network.Network = c.Network
	name := filepath.Base(j.path)
	j.argv = []string{name, "-c", shell.Loader, name, "\n"}
	child, err := r.launcher.launch(j)
	if err != nil {
		return shell.Exit{}, err
	}
	watched := child.watch(j.folder) // the shell starts nothing until it has its script
	seen := &excerpt{next: c.Output}
	out := relay(child.errors, seen)
	defer child.input.Close() // ends the write below, if the shell never read
	go func() {
		_, _ = io.WriteString(child.input, input) // the shell reports a script that does not arrive
		child.input.Close()
	}()

	limited := ctx
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, c.Timeout, errTimedOut)
		defer cancel()
	}
	exit, err := child.wait(limited)
	out.finish()
	output := seen.String()
	limitsMet := watched.End(symptoms(exit, output))
	child.release()
	if exit.Stopped && errors.Is(context.Cause(limited), errTimedOut) {
		exit.Stopped, exit.TimedOut = false, true
	}
	if err == nil {
		exit.Hints = slices.Concat(limitsMet, exit.Hints, hints(j, c.Script, output, child.refused))
	}
	return exit, err
}

var errTimedOut = errors.New("timed out")

// Close lets go of what the Runner keeps ready. Commands that are running
// carry on, and later ones still work.
func (r *Runner) Close() error {
	r.launcher.close()
	return nil
}

// prepare returns a job that lacks only its program and its streams.
func (r *Runner) prepare(mode shell.Mode, dir string, env []string) (job, error) {
	s, err := r.setting()
	if err != nil {
		return job{}, err
	}
	if mode != shell.LookOnly && mode != shell.Unconfined {
		mode = shell.Confined
		if s.Sandbox.Off {
			mode = shell.Unconfined
		}
	}
	j := job{dir: dir, folder: s.folder, env: s.environment(mode, env), keepReady: cmp.Or(s.KeepReady, 15*time.Second)}
	j.network = network{sandbox: s.Sandbox, refused: s.Refused}
	if mode != shell.Unconfined {
		if err := Unsupported(); err != nil {
			return job{}, fmt.Errorf("cannot confine the command: %w; run it unconfined, name an environment, or set `sandbox: off`", err)
		}
		policy := s.policy
		policy.LookOnly = mode == shell.LookOnly
		j.policy = &policy
	}
	if err := s.makeFolders(); err != nil {
		return job{}, err
	}
	if err := limits.Admit(s.folder); err != nil {
		return job{}, err
	}
	if !filepath.IsAbs(dir) {
		j.dir = filepath.Join(s.Workspace, dir)
	}
	if info, err := os.Stat(j.dir); err != nil {
		return job{}, fmt.Errorf("cannot start in %s: %w", j.dir, errors.Unwrap(err))
	} else if !info.IsDir() {
		return job{}, fmt.Errorf("cannot start in %s: not a folder", j.dir)
	}
	return j, nil
}

var shellPath = sync.OnceValue(func() string {
	for _, name := range []string{"/bin/bash", "bash"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return "/bin/sh"
})
