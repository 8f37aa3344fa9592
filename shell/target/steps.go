package target

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"go.uber.org/zap"

	"gateway/shell"
	"gateway/shell/box"
)

// step is one command of preparing an environment.
type step struct {
	title, script, dir string
	args               []string
}

// Some vendors' images start commands as an ordinary user who has sudo.
const asRoot = `root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }; `

// steps returns what takes a box to stage from the stage before.
func steps(s box.Spec, stage box.Stage) []step {
	var list []step
	if stage == box.Ready {
		for i, script := range s.Setup {
			first, _, _ := strings.Cut(strings.TrimSpace(script), "\n")
			list = append(list, step{title: fmt.Sprintf("setup %d of %d: %s", i+1, len(s.Setup), first), script: script})
		}
		return list
	}
	if kinds[s.Backend].cloud {
		list = append(list, step{
			title: "making " + s.WorkingDir, dir: "/", args: []string{s.WorkingDir},
			script: asRoot + `mkdir -p "$1" 2>/dev/null || root install -d -o "$(id -u)" "$1"`,
		})
	}
	if len(s.Apt) > 0 {
		list = append(list, step{
			title: "installing apt packages: " + strings.Join(s.Apt, ", "), dir: "/", args: s.Apt,
			script: asRoot + `root apt-get update && root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends -- "$@"`,
		})
	}
	if s.Backend == localBackend && needsVirtualEnv(s) {
		list = append(list, step{title: "making a virtual environment", dir: "/", script: `python3 -m venv "$VIRTUAL_ENV"`})
	}
	if len(s.Pip) > 0 {
		list = append(list, step{
			title: "installing pip packages: " + strings.Join(s.Pip, ", "), dir: "/", args: s.Pip,
			script: `PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --disable-pip-version-check --no-cache-dir -- "$@"`,
		})
	}
	return list
}

func (e *prepared) runStep(ctx context.Context, s step) error {
	out := &stepLog{log: e.log.With(zap.String("step", s.title)), mask: e.mask}
	out.log.Info("preparing environment")
	exit, err := e.run(ctx, shell.Command{
		Script: s.script, Args: s.args, Dir: s.dir, Timeout: stepTimeout, Mode: shell.Confined, Output: out,
	})
	out.flush()
	var how string
	switch {
	case err != nil:
		// Not wrapped: whatever became of the step, the user's command was never sent.
		how = "failed: " + err.Error()
	case exit.TimedOut:
		how = fmt.Sprintf("did not end within %s", stepTimeout)
	case exit.Stopped:
		how = "was stopped"
	case exit.Code != 0:
		how = fmt.Sprintf("ended with exit code %d", exit.Code)
	default:
		return nil
	}
	return errors.New(strings.Join(append([]string{"step \"" + s.title + "\" " + how}, out.last...), "\n"))
}

const (
	maxLine     = 16 << 10 // the rest of a longer line is dropped
	keptLines   = 20
	keptPerLine = 300
)

// stepLog logs a step's output line by line, and keeps the end for an error.
type stepLog struct {
	log  *zap.Logger
	mask func(string) string
	line []byte
	last []string
}

func (l *stepLog) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		l.line = append(l.line, piece[:min(len(piece), maxLine-len(l.line))]...)
		if piece[len(piece)-1] == '\n' {
			l.flush()
		}
	}
	return len(p), nil
}

func (l *stepLog) flush() {
	line := l.mask(strings.TrimRight(string(l.line), "\r\n"))
	l.line = l.line[:0]
	if line == "" {
		return
	}
	l.log.Info("setup output", zap.String("line", line))
	l.last = append(l.last[max(0, len(l.last)+1-keptLines):], strings.ToValidUTF8(line[:min(len(line), keptPerLine)], ""))
}
