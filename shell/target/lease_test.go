package target

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/cloud"
)

// leasedBox answers renewals from a list.
type leasedBox struct {
	shell.Runner
	answers []error
}

func (b *leasedBox) Renew(context.Context) (err error) {
	err, b.answers = b.answers[0], b.answers[1:]
	return err
}

func TestLeaseIsRenewedInTimeDespiteFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := errors.New("down")
		leased := &leasedBox{answers: []error{down, down, nil, shell.ErrNotSent}}
		began := time.Now()
		if gone := keepAlive(t.Context(), leased, zap.NewNop()); !gone || time.Since(began) >= cloud.Lease {
			t.Errorf("gone is %v after %s", gone, time.Since(began))
		}
	})
}

// quietBox runs every command at once.
type quietBox struct{ shell.Runner }

func (quietBox) Run(context.Context, shell.Command) (shell.Exit, error) { return shell.Exit{}, nil }

func TestABilledPlaceGoesAfterAnIdleHourAndTheNextResultSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		on := Target{Config: &config.Config{}, Channel: &config.Channel{Environment: &config.Environment{Backend: "e2b"}}}
		p, removed := NewPool(Options{}), new(atomic.Int32)
		use := func(c shell.Command, lasts time.Duration) []string {
			p.mu.Lock()
			if k := on.key(); p.places[k] == nil { // in place of a vendor
				p.places[k] = &place{key: k, billed: backendNamed("e2b").Billed, runner: quietBox{}, end: func() { removed.Add(1) }}
			}
			p.mu.Unlock()
			pl, _ := p.acquire(on)
			h := &held{pool: p, place: pl}
			defer h.Close()
			exit, _ := h.Run(t.Context(), c)
			time.Sleep(lasts)
			return exit.Hints
		}
		idle := func(d time.Duration, want int32) {
			t.Helper()
			time.Sleep(d)
			if synctest.Wait(); removed.Load() != want {
				t.Fatalf("%d places were removed, want %d", removed.Load(), want)
			}
		}
		use(shell.Command{}, 0)
		idle(idleLimit-time.Minute, 0)
		use(shell.Command{}, 2*idleLimit)
		idle(idleLimit-time.Minute, 0)
		idle(time.Minute, 1)
		if first, second := use(shell.Command{}, 0), use(shell.Command{Detach: true}, 0); len(first) != 1 || len(second) != 0 {
			t.Errorf("the next results have the hints %q and %q", first, second)
		}
		idle(2*idleLimit, 1)
	})
}
