package target

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/egress"
)

// stepTimeout bounds each step of preparing, the pull of an image included.
const stepTimeout = 30 * time.Minute

func (p preparer) run(ctx context.Context, r shell.Runner, s box.Step) error {
	title := p.mask(s.Title)
	p.announce(title)
	out := &stepLog{log: p.log.With(zap.String("step", title)), mask: p.mask}
	out.log.Info("preparing environment")
	exit, err := r.Run(ctx, shell.Command{
		Script: s.Script, Args: s.Args, Dir: s.Dir, Timeout: stepTimeout, Mode: shell.Confined, Output: out,
		Network: shell.Network{Public: true},
	})
	for _, host := range exit.Refused {
		fmt.Fprintf(out, "\nNot allowed to connect to %s. To allow it, add %s\n", host, egress.ConfigLine(host))
	}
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
	return errors.New(strings.Join(append([]string{"step \"" + title + "\" " + how}, out.last...), "\n"))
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
