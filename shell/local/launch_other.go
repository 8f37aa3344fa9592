//go:build !linux

package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"

	"gateway/shell"
	"gateway/shell/local/internal/limits"
	"gateway/shell/local/keeper"
)

// Unsupported returns why this kernel cannot confine commands, or nil if it can.
func Unsupported() error {
	return fmt.Errorf("confinement needs Linux, and this is %s", runtime.GOOS)
}

// CannotIntercept returns why a keeper cannot see a command's connections on this host, or nil if it can.
func CannotIntercept() error { return Unsupported() }

// launcher starts each job in a process group of its own, which is all that
// this system offers: a process that leaves the group is not found again.
type launcher struct{}

type child struct {
	pipes
	process *os.Process
	detach  bool
	refused []string // nothing is, here
}

func (*launcher) close() {}

func (*launcher) launch(j job) (c *child, err error) {
	var ours pipes
	var in, out, errs *os.File
	defer func() { // closing a nil file is harmless
		_ = errors.Join(in.Close(), out.Close(), errs.Close())
		if err != nil {
			_ = errors.Join(ours.errors.Close(), ours.input.Close(), ours.output.Close())
		}
	}()
	var failed [3]error
	ours.errors, errs, failed[0] = os.Pipe()
	in, ours.input, failed[1] = os.Pipe()
	if j.duplex {
		ours.output, out, failed[2] = os.Pipe()
	}
	if err := errors.Join(failed[:]...); err != nil {
		return nil, fmt.Errorf("open pipes for %s: %w", j.path, err)
	}
	process, err := os.StartProcess(j.path, j.argv, &os.ProcAttr{
		Dir: j.dir, Env: j.env, Files: []*os.File{in, cmp.Or(out, errs), errs}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, err
	}
	return &child{pipes: ours, process: process, detach: j.detach}, nil
}

func (c *child) wait(ctx context.Context) (shell.Exit, error) {
	ended := make(chan struct{})
	keep := context.AfterFunc(ctx, func() {
		defer close(ended)
		c.endGroup()
	})
	state, err := c.process.Wait()
	exit := shell.Exit{Stopped: !keep()}
	if exit.Stopped {
		<-ended
	} else if !c.detach && c.endGroup() {
		exit.Killed = []string{"background processes"}
	}
	if err != nil {
		return exit, fmt.Errorf("%w: %w", shell.ErrOutcomeUnknown, err)
	}
	exit.Code = state.ExitCode()
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		exit.Code = 128 + int(status.Signal())
	}
	return exit, nil
}

// endGroup reports whether there was anything to end.
func (c *child) endGroup() bool {
	group := -c.process.Pid
	if syscall.Kill(group, syscall.SIGTERM) != nil {
		return false
	}
	// Only a parent is told of an exit, so the rest of the group must be polled.
	for end := time.Now().Add(keeper.Grace); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		if syscall.Kill(group, 0) != nil {
			return true
		}
	}
	_ = syscall.Kill(group, syscall.SIGKILL)
	return true
}

func (*child) release() {}

func (c *child) watch(folder limits.Folder) *limits.Watched {
	return limits.Watch(limits.Command{PID: c.process.Pid, Folder: folder})
}
