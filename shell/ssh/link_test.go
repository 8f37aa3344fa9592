package ssh

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"gateway/shell"
	"gateway/shell/egress"
	"gateway/shell/ssh/wire"
)

// puppet stands in for a node. It answers pings, and otherwise sends what its test says.
type puppet struct {
	*runner
	out    io.Writer
	frames chan wire.Frame
	mute   atomic.Bool
}

type result struct {
	shell.Exit
	err error
}

// withPuppet runs test on a fake clock, so the real time limits apply and take no time.
func withPuppet(t *testing.T, test func(*testing.T, *puppet)) {
	synctest.Test(t, func(t *testing.T) {
		nodeIn, out := io.Pipe()
		in, nodeOut := io.Pipe()
		l := newLink(in, out, defaultTiming, func(error) { in.Close(); out.Close() })
		defer l.drop(errClosed)
		p := &puppet{runner: &runner{link: l}, out: nodeOut, frames: make(chan wire.Frame, 1000)}
		go func() {
			for {
				switch f, err := wire.Read(nodeIn, wire.MaxFromGateway); {
				case err != nil:
					return
				case f.Kind != wire.KindPing:
					p.frames <- f
				case !p.mute.Load():
					p.send(wire.Frame{Kind: wire.KindReply, ID: f.ID})
				}
			}
		}()
		test(t, p)
	})
}

func (p *puppet) send(f wire.Frame) { _, _ = p.out.Write(f.Append(nil)) }

func (p *puppet) end(id uint32) {
	p.send(wire.JSON(wire.KindReply, id, wire.Ending{Outcome: wire.Ran}))
}

func (p *puppet) start(ctx context.Context, c shell.Command) (id uint32, ended <-chan result) {
	results := make(chan result, 1)
	go func() {
		exit, err := p.Run(ctx, c)
		results <- result{exit, err}
	}()
	return (<-p.frames).ID, results
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with %q", err, kind, text)
	}
}

func TestANodeThatDoesNotEndACommand(t *testing.T) {
	for name, limit := range map[string]time.Duration{"timed out": time.Minute, "stopped": 0} {
		t.Run(name, func(t *testing.T) {
			withPuppet(t, func(t *testing.T, p *puppet) {
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				start := time.Now()
				id, ended := p.start(ctx, shell.Command{Timeout: limit})
				if limit == 0 {
					stop()
				}
				wantError(t, (<-ended).err, shell.ErrOutcomeUnknown, "did not end the command")
				if f := <-p.frames; f.Kind != wire.KindStop || f.ID != id || time.Since(start) != limit+defaultTiming.grace {
					t.Errorf("the node got %+v after %v", f, time.Since(start))
				}
				if p.link.works(t.Context()) {
					t.Error("that node would get further commands")
				}
			})
		})
	}
}

func TestSilenceIsNoticed(t *testing.T) {
	withPuppet(t, func(t *testing.T, p *puppet) {
		_, ended := p.start(t.Context(), shell.Command{})
		time.Sleep(time.Hour + 6*time.Second) // a quiet command is no fault
		p.mute.Store(true)
		start := time.Now()
		if len(ended) > 0 || p.link.works(t.Context()) {
			t.Error("the command has ended, or the silent link was handed out")
		}
		wantError(t, (<-ended).err, shell.ErrOutcomeUnknown, "outcome unknown: the server was silent for 30s. The command may have run")
		if time.Since(start) > 30*time.Second {
			t.Errorf("it took %v", time.Since(start))
		}
		_, err := p.Run(t.Context(), shell.Command{})
		wantError(t, err, shell.ErrNotSent, "silent")
	})
}

type heldWriter chan struct{}

func (w heldWriter) Write(p []byte) (int, error) { <-w; return len(p), nil }

func TestASlowWriterHoldsUpNoOtherRunAndCostsOneWindow(t *testing.T) {
	withPuppet(t, func(t *testing.T, p *puppet) {
		held := make(heldWriter)
		slow, slowEnded := p.start(t.Context(), shell.Command{Output: held})
		for range wire.Window / wire.MaxOutput {
			p.send(wire.Frame{Kind: wire.KindOutput, ID: slow, Payload: make([]byte, wire.MaxOutput)})
		}
		other, ended := p.start(t.Context(), shell.Command{})
		p.end(other)
		if err := (<-ended).err; err != nil {
			t.Error(err)
		}
		p.send(wire.Frame{Kind: wire.KindOutput, ID: slow, Payload: []byte("x")})
		synctest.Wait()
		close(held)
		wantError(t, (<-slowEnded).err, shell.ErrOutcomeUnknown, "no credit")
	})
}

func TestQuestionsAreBoundedAndWithdrawn(t *testing.T) {
	withPuppet(t, func(t *testing.T, p *puppet) {
		var open atomic.Int32
		id, ended := p.start(t.Context(), shell.Command{Network: shell.Network{Ask: func(ctx context.Context, q egress.Question) bool {
			if open.Add(1); q.Host != "example.com" {
				t.Errorf("asked about %q", q.Host)
			}
			defer open.Add(-1)
			<-ctx.Done()
			return false
		}}})
		p.send(wire.JSON(wire.KindQuestion, id, wire.Question{Question: egress.Question{Host: "*tap* <!here>", Port: 1}}))
		for port := range uint16(200) {
			p.send(wire.JSON(wire.KindQuestion, id, wire.Question{Question: egress.Question{Host: "example.com", Port: 1 + port}}))
		}
		if synctest.Wait(); open.Load() != maxHosts || len(p.frames) != 201-maxHosts {
			t.Errorf("%d are open, and %d were answered", open.Load(), len(p.frames))
		}
		if p.end(id); (<-ended).err != nil || open.Load() != 0 {
			t.Errorf("%d are open after the end", open.Load())
		}
	})
}

func TestTextThatJSONWouldChangeIsNotSent(t *testing.T) {
	_, err := new(runner).Run(t.Context(), shell.Command{Script: "echo \xff"})
	if err == nil || !strings.Contains(err.Error(), "UTF-8") {
		t.Errorf("got %v", err)
	}
}

func FuzzNodeOutput(f *testing.F) {
	var seed []byte
	for _, frame := range []wire.Frame{
		{Kind: wire.KindOutput, ID: 1, Payload: []byte("text")},
		wire.JSON(wire.KindQuestion, 1, wire.Question{Question: egress.Question{Host: "example.com", Port: 443}}),
		wire.JSON(wire.KindReply, 1, wire.Ending{Outcome: wire.Ran, Code: -1, Hints: slices.Repeat([]string{"a\n\x1b[2Jb"}, 20)}),
	} {
		seed = frame.Append(seed)
		f.Add(append([]byte("noise"+wire.Hello(wire.Version)), seed...))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		rest := bufio.NewReader(bytes.NewReader(input))
		if _, err := wire.ReadHello(rest); err != nil {
			return
		}
		withPuppet(t, func(t *testing.T, p *puppet) {
			ask := func(context.Context, egress.Question) bool { return true }
			_, ended := p.start(t.Context(), shell.Command{Timeout: time.Second, Network: shell.Network{Ask: ask}})
			_, _ = rest.WriteTo(p.out)
			got := <-ended
			shown := slices.Concat(got.Hints, got.Killed, got.Reached, got.Refused)
			if got.err != nil {
				shown = append(shown, got.err.Error())
			}
			if got.Code < 0 || got.Code > 255 || len(got.Hints) > 12 || strings.ContainsFunc(strings.Join(shown, ""), unicode.IsControl) {
				t.Errorf("got %+v", got)
			}
		})
	})
}
