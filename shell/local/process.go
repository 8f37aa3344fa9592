package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"gateway/shell"
)

// Program is a long-lived child, such as a tool server.
type Program struct {
	Argv   []string
	Dir    string    // empty or relative: from the workspace
	Env    []string  // further NAME=value pairs
	Read   []string  // further readable paths, also inside Private or the real home
	Stderr io.Writer // nil: discarded
}

// Process is a running [Program]. The caller closes both pipes, or calls Kill.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.ReadCloser

	stop context.CancelFunc
	done chan struct{}
	err  error
}

// Start runs p as a confined command that the operator wrote would run, with nobody to ask. It ends, with all that it
// started, when it exits, when ctx ends or on [Process.Kill].
func (r *Runner) Start(ctx context.Context, p Program) (*Process, error) {
	if len(p.Argv) == 0 {
		return nil, errors.New("no program to start")
	}
	j, err := r.prepare(shell.Confined, p.Dir, p.Env)
	if err != nil {
		return nil, err
	}
	j.argv, j.duplex = p.Argv, true
	j.network.Public = true
	if j.path, err = lookPath(p.Argv[0], j.env); err != nil {
		return nil, err
	}
	if j.policy != nil {
		j.policy.Read = slices.Concat(j.policy.Read, absolute(p.Read...))
	}

	child, err := r.launcher.launch(j)
	if err != nil {
		return nil, err
	}
	watched := child.watch(j.folder)
	stderr := relay(child.errors, p.Stderr)

	ctx, stop := context.WithCancel(ctx)
	process := &Process{Stdin: child.input, Stdout: child.output, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(process.done)
		defer stop()
		exit, err := child.wait(ctx)
		stderr.finish()
		met := watched.End(symptoms(exit, ""))
		child.release()
		if err == nil && exit.Code != 0 {
			ending := fmt.Sprintf("%s ended with exit code %d", p.Argv[0], exit.Code)
			err = errors.New(strings.Join(append([]string{ending}, met...), ". "))
		}
		process.err = err
	}()
	return process, nil
}

// Wait returns once the program and all that it started have ended, with an
// error unless its exit code was 0. It may be called more than once.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Kill ends the program (TERM, then KILL), waits for that, and closes its pipes.
func (p *Process) Kill() {
	p.stop()
	<-p.done
	p.Stdin.Close()
	p.Stdout.Close()
}

// lookPath searches the child's PATH, which need not be the daemon's.
func lookPath(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range searchPath(env) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
