package rig

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Daemon is a running `gateway start`.
type Daemon struct {
	cmd    *exec.Cmd
	exited chan struct{}

	mu   sync.Mutex
	log  bytes.Buffer
	grew chan struct{} // closed and replaced at each write
}

// Start starts the daemon, and does not wait for it to be ready.
func (s *Site) Start(args ...string) (*Daemon, error) {
	d := &Daemon{cmd: s.Command(context.Background(), append([]string{"start"}, args...)...), exited: make(chan struct{}), grew: make(chan struct{})}
	d.cmd.Stdout, d.cmd.Stderr = d, d
	d.cmd.WaitDelay = time.Second
	if err := d.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(d.exited)
		_ = d.cmd.Wait() // Wait reports the exit code
	}()
	return d, nil
}

func (d *Daemon) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	close(d.grew)
	d.grew = make(chan struct{})
	return d.log.Write(p)
}

// PID returns the process's id.
func (d *Daemon) PID() int { return d.cmd.Process.Pid }

// Log returns all that the daemon has printed.
func (d *Daemon) Log() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.String()
}

// AwaitLog returns the first line, from that byte of [Daemon.Log] on, that holds all the fragments.
func (d *Daemon) AwaitLog(ctx context.Context, from int, fragments ...string) (string, error) {
	for exited := false; ; {
		d.mu.Lock()
		fresh, grew := string(d.log.Bytes()[from:]), d.grew
		d.mu.Unlock()
		for line := range strings.Lines(fresh[:strings.LastIndexByte(fresh, '\n')+1]) {
			if !slices.ContainsFunc(fragments, func(f string) bool { return !strings.Contains(line, f) }) {
				return line, nil
			}
			from += len(line)
		}
		if exited {
			return "", fmt.Errorf("the daemon exited without logging %q", fragments)
		}
		select {
		case <-grew:
		case <-d.exited:
			exited = true
		case <-ctx.Done():
			return "", fmt.Errorf("the daemon has not logged %q: %w", fragments, ctx.Err())
		}
	}
}

// Signal sends a signal, unless the daemon has exited.
func (d *Daemon) Signal(sig os.Signal) { _ = d.cmd.Process.Signal(sig) }

// Wait returns the exit code, which is -1 after a kill.
func (d *Daemon) Wait() int {
	<-d.exited
	return d.cmd.ProcessState.ExitCode()
}

// Kill is kill -9.
func (d *Daemon) Kill() {
	d.Signal(syscall.SIGKILL)
	d.Wait()
}

// Stop asks the daemon to drain, and returns its exit code.
func (d *Daemon) Stop() int {
	d.Signal(syscall.SIGTERM)
	return d.Wait()
}
