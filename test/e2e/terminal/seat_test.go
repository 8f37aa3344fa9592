package terminal_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"gateway/shell/local"
	"gateway/test/rig"
	"gateway/test/sim/modelsim"
)

const (
	patience = 40 * time.Second
	ctrlC    = "\x03"
	ctrlD    = "\x04"
)

// desk is a project folder and a model.
type desk struct {
	testing.TB
	*rig.Site
	model *modelsim.Server
	ctx   context.Context
}

func newDesk(t testing.TB, handler modelsim.Handler) *desk {
	if err := local.Unsupported(); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	site, err := rig.NewSite(binary(t), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	model := modelsim.Start(modelsim.Options{Handler: handler})
	t.Cleanup(model.Close)
	site.Env = append(site.Env, "OPENAI_BASE_URL="+model.URL(), "OPENAI_API_KEY="+modelKey, "TMPDIR="+t.TempDir(), "GATEWAY_ALLOW_JOB_WORKFLOWS=true")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return &desk{t, site, model, ctx}
}

func (d *desk) command(args ...string) *exec.Cmd {
	cmd := d.Command(d.ctx, args...)
	cmd.Dir = d.Workdir
	return cmd
}

func (d *desk) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) write(name, text string) {
	d.check(os.WriteFile(filepath.Join(d.Workdir, name), []byte(text), 0o600))
}

func (d *desk) has(name string) bool {
	_, err := os.Stat(filepath.Join(d.Workdir, name))
	return err == nil
}

// awaitWriter opens a FIFO, which returns once a command has opened its other end.
func (d *desk) awaitWriter(fifo string) *os.File {
	opened := make(chan *os.File, 1)
	go func() {
		if f, err := os.Open(fifo); err == nil {
			opened <- f
		}
	}()
	select {
	case f := <-opened:
		return f
	case <-d.ctx.Done():
		d.Fatal("the command never started")
		return nil
	}
}

// seat is a person at a pseudo-terminal.
type seat struct {
	*desk
	cmd      *exec.Cmd
	keyboard *os.File
	chunks   chan string
	screen   string
	read     int // how much of screen has been matched
}

// sit starts cmd with a terminal for each standard file that it lacks.
func (d *desk) sit(cmd *exec.Cmd) *seat {
	keyboard, err := pty.StartWithAttrs(cmd, nil, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2})
	d.check(err)
	s := &seat{desk: d, cmd: cmd, keyboard: keyboard, chunks: make(chan string, 4096)}
	d.Cleanup(func() { keyboard.Close() })
	go func() {
		defer close(s.chunks)
		for buffer := make([]byte, 4096); ; {
			n, err := keyboard.Read(buffer)
			if s.chunks <- strings.ReplaceAll(string(buffer[:n]), "\r", ""); err != nil {
				return
			}
		}
	}()
	return s
}

func (s *seat) press(keys string) {
	_, err := s.keyboard.WriteString(keys)
	s.check(err)
}

// see waits for text to appear after what was last seen.
func (s *seat) see(text string) {
	s.Helper()
	for !strings.Contains(s.screen[s.read:], text) {
		chunk, open := <-s.chunks // the process is killed when patience runs out
		if !open {
			s.Fatalf("%q never appeared in:\n%s", text, s.screen)
		}
		s.screen += chunk
	}
	s.read += strings.Index(s.screen[s.read:], text) + len(text)
}

func (s *seat) exits(want int) {
	s.Helper()
	for chunk := range s.chunks {
		s.screen += chunk
	}
	if err := s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != want {
		s.Fatalf("%v, want exit code %d, after:\n%s", err, want, s.screen)
	}
}

func (s *seat) shows(times int, text string) {
	s.Helper()
	if n := strings.Count(s.screen, text); n != times {
		s.Errorf("%q appears %d times, want %d, in:\n%s", text, n, times, s.screen)
	}
}
