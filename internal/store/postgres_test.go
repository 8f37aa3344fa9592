package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gateway/approval"
	"gateway/test/sim/pgtest"
)

const shortLease = "&lease=3s"

// wired returns two replicas, the first of which has a short lease and a wire that can fail.
func wired(t *testing.T) (frail, sound *fixture, wire *pgtest.Wire) {
	t.Parallel()
	url := pgtest.Database(t)
	wire = pgtest.NewWire(t, url)
	frail, sound = place{url: wire.URL + shortLease}.open(t), place{url: url}.open(t)
	t.Cleanup(wire.Mend)
	return frail, sound, wire
}

// holdings reports the context of each time that f comes to hold name.
func (f *fixture) holdings(name string) <-chan context.Context {
	holdings := make(chan context.Context, 100)
	go f.Hold(f.ctx, name, func(ctx context.Context) {
		holdings <- ctx
		<-ctx.Done()
	})
	return holdings
}

func (f *fixture) awaitClaim(owner string) Turn {
	f.t.Helper()
	w := f.Watch(TurnReady)
	defer w.Close()
	for {
		await(f, "a turn to be ready", w.C)
		if turns := f.claim(owner, 1); len(turns) > 0 {
			return turns[0]
		}
	}
}

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	p := place{url: pgtest.Database(t)}
	same(t, "format before", got(p.inspect(t)).Format, 0)
	together(t, 5, nil, func(int) error {
		s, err := p.try(t)
		if err != nil {
			return err
		}
		return s.Close()
	})
	same(t, "ends of the audit chain", p.open(t).count("audit_ends"), 1)
}

func TestAnUnfitDatabaseIsRefusedWithoutShowingThePassword(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	for url, want := range map[string]string{
		pgtest.Database(t, "ENCODING 'LATIN1'"):                  "ENCODING 'UTF8'",
		url + "&lease=10":                                        "such as lease=30s",
		strings.Replace(url, "gateway:", "gateway:hunter2", 1):   "password authentication failed",
		url + "&password=hunter2&connect_timeout=soon":           "soon",
		strings.Replace(url, "gateway:", "gateway:hunter2%z", 1): "not one that PostgreSQL understands",
	} {
		if _, err := (place{url: url}).try(t); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestADeadlockIsRetried(t *testing.T) {
	t.Parallel()
	f := place{url: pgtest.Database(t)}.open(t)
	var both sync.WaitGroup
	both.Add(2)
	var attempts, effects atomic.Int32
	together(t, 2, nil, func(i int) error {
		meet := sync.OnceFunc(func() {
			both.Done()
			both.Wait()
		})
		return f.Write(f.ctx, func(tx *Tx) error {
			attempts.Add(1)
			tx.After(func() { effects.Add(1) })
			err := tx.SetNote("s", fmt.Sprint(i), "v")
			meet()
			return errors.Join(err, tx.SetNote("s", fmt.Sprint(1-i), "v"))
		})
	})
	if attempts.Load() < 3 || effects.Load() != 2 {
		t.Errorf("%d attempts had %d effects", attempts.Load(), effects.Load())
	}
}

func TestAHolderThatIsCutOffStopsBeforeAnotherBegins(t *testing.T) {
	frail, sound, wire := wired(t)
	first := frail.holdings("channel")
	held := await(frail, "the lock", first)
	second, sameProcess := sound.holdings("channel"), sound.holdings("channel")
	await(sound, "another lock", sound.holdings("other"))
	wire.Cut()
	select {
	case <-second:
	case <-sameProcess:
	case <-sound.ctx.Done():
		t.Fatal("nobody has taken over")
	}
	if held.Err() == nil {
		t.Error("two replicas hold the lock")
	}
	wire.Mend()
	await(frail, "a lock on the mended wire", frail.holdings("third"))
	same(t, "further holders", len(first)+len(second)+len(sameProcess), 0)
	sound.close()
	await(frail, "the lock to come back", first)
}

func TestAReplicaThatIsCutOffStopsBeforeItsTurnsPassOn(t *testing.T) {
	frail, sound, wire := wired(t)
	lease, heir := got(frail.Join(frail.ctx)), sound.owner()
	healthy, _ := sound.ask(heir, approval.Started, "")
	turn, _ := frail.ask(lease.Owner, approval.Started, "")
	// It is cut off in mid-transaction, with the audit chain locked.
	locked := make(chan struct{})
	go func() {
		_ = frail.Write(frail.ctx, func(tx *Tx) error {
			defer close(locked)
			defer wire.Cut()
			return tx.Audit(AuditEntry{}, "never committed")
		})
	}()
	<-locked

	same(t, "turn taken over", sound.awaitClaim(heir).ID, turn.ID)
	select {
	case <-lease.Lost:
	default:
		t.Error("the turn has passed on, and its owner does not know")
	}
	sound.audit(1)
	same(t, "audit head", got(sound.VerifyAudit()).HeadSeq, 1)
	must(t, sound.save(healthy, Done))
}

func TestALapsedOwnerCanClaimAndStartNothing(t *testing.T) {
	t.Parallel()
	f := place{url: pgtest.Database(t)}.open(t)
	lease := got(f.Join(f.ctx))
	running, _ := f.ask(lease.Owner, approval.Approved, "")
	f.sql(`UPDATE leases SET expires_at = 1`)
	fails(t, f.save(running, Running), ErrNotOwner)
	fresh := Turn{Key: "new", State: Running, Owner: lease.Owner}
	f.do(func(tx *Tx) error { return tx.Accept(&fresh) })
	same(t, "state of a new turn", []TurnState{fresh.State, f.turn(fresh.ID).State}, []TurnState{Ready, Ready})
	same(t, "claimed", len(f.claim(lease.Owner, 5)), 0)
	await(f, "the lease to be lost", lease.Lost)
}

func isCommit(sent []byte) bool { return bytes.Contains(sent, []byte("outbox:snap")) }

func TestACommitWhoseAnswerIsLostIsFoundOut(t *testing.T) {
	t.Parallel()
	wire := pgtest.NewWire(t, pgtest.Database(t))
	f := place{url: wire.URL}.open(t)
	lease, effects := got(f.Join(f.ctx)), 0
	write := func() error {
		return f.Write(f.ctx, func(tx *Tx) error {
			tx.After(func() { effects++ })
			return tx.AddDelivery(Delivery{Channel: "snap"})
		})
	}
	wire.Snap(false, isCommit)
	fails(t, write(), ErrUnavailable)
	same(t, "rows and effects when it never arrived", []int{f.count("outbox"), effects}, []int{0, 0})
	committed := 0
	for range 5 { // the inquiry may get there first, and then bars the commit
		if wire.Snap(true, isCommit); write() == nil {
			committed++
		}
	}
	same(t, "rows and effects when it did", []int{f.count("outbox"), effects}, []int{committed, committed})
	if committed == 0 {
		t.Error("no commit was found to have happened")
	}
	select {
	case <-lease.Lost:
		t.Error("the lease was given up")
	default:
	}
}

func TestACommitThatStaysInDoubtCostsTheLease(t *testing.T) {
	frail, _, wire := wired(t)
	lease := got(frail.Join(frail.ctx))
	wire.Snap(false, isCommit)
	frail.sql(`ALTER TABLE receipts ADD CHECK (created_at > 0)`) // no inquiry can be made
	fails(t, frail.Write(frail.ctx, func(tx *Tx) error { return tx.AddDelivery(Delivery{Channel: "snap"}) }), errInDoubt)
	select {
	case <-lease.Lost:
	default:
		t.Error("the lease is still trusted")
	}
}

func TestAReplicaOutlastsACrashOfTheServer(t *testing.T) {
	t.Parallel()
	c := pgtest.Start(t)
	f := place{url: c.Database(t) + "&lease=2m"}.open(t)
	turn, _ := f.ask(f.owner(), approval.Started, "")
	holdings := f.holdings("channel")
	held := await(f, "the lock", holdings)

	c.Crash()
	await(f, "the lock to be given up", held.Done())
	fails(t, f.save(turn, Running), ErrUnavailable)
	fails(t, f.Check(f.ctx), ErrUnavailable)
	w := f.Watch(TurnStopped)
	defer w.Close()
	<-w.C
	w.Take()

	must(t, c.Resume())
	await(f, "the lock to come back", holdings)
	await(f, "the watcher", w.C)
	_, everything := w.Take()
	same(t, "the watcher is rewound", everything, true)
	turn.State = Done
	ctx, cancel := context.WithTimeout(f.ctx, time.Minute)
	defer cancel()
	must(t, f.Insist(ctx, func(tx *Tx) error { return tx.SaveTurn(&turn, Tokens{}) }))
	must(t, f.Check(f.ctx))
}

func TestSettingsHoldAndNoneIsSentThatAPoolerRefuses(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t) + "&synchronous_commit=off"
	config, _, err := parseURL(url)
	must(t, err)
	same(t, "start-up parameters", config.ConnConfig.RuntimeParams, map[string]string{"application_name": "gateway", "client_encoding": "UTF8"})
	f := place{url: url}.open(t)
	for name, want := range map[string]string{"synchronous_commit": "on", "statement_timeout": "8s", "idle_in_transaction_session_timeout": "4s"} {
		same(t, name, got(value[string](f.Reader, `SELECT current_setting($1)`, name)), want)
	}
}
