package store

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"reflect"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/test/sim/pgtest"
)

// place is where a store is kept: a file, or a PostgreSQL URL.
type place struct{ file, url string }

var kinds = map[string]func(testing.TB) place{
	"sqlite":   func(t testing.TB) place { return place{file: filepath.Join(t.TempDir(), "gateway.db")} },
	"postgres": func(t testing.TB) place { return place{url: pgtest.Database(t)} },
}

func (p place) try(t testing.TB) (*Store, error) {
	if p.url != "" {
		return OpenPostgres(t.Context(), p.url, t.TempDir(), zap.NewNop())
	}
	return OpenFile(t.Context(), p.file)
}

// fixture is an open store whose methods fail the test.
type fixture struct {
	*Store
	Reader
	t     testing.TB
	ctx   context.Context
	place place
	close func()
}

func (p place) open(t testing.TB) *fixture {
	t.Helper()
	s, err := p.try(t)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	f := &fixture{Store: s, Reader: s.Read(ctx), t: t, ctx: ctx, place: p}
	f.close = sync.OnceFunc(func() {
		cancel()
		must(t, s.Close())
	})
	t.Cleanup(f.close)
	return f
}

// replica returns a second user of the store. On SQLite, that is the same one.
func (f *fixture) replica() *fixture {
	if f.place.url == "" {
		return f
	}
	return f.place.open(f.t)
}

// onBoth runs a test on an empty store of each kind.
func onBoth(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	for name, newPlace := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newPlace(t).open(t))
		})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// got drops the error of a read that cannot fail in a sound test.
func got[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func same[T any](t testing.TB, what string, have, want T) {
	t.Helper()
	if !reflect.DeepEqual(have, want) {
		t.Errorf("%s: got %+v, want %+v", what, have, want)
	}
}

func fails(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func await[T any](f *fixture, what string, c <-chan T) T {
	f.t.Helper()
	select {
	case v := <-c:
		return v
	case <-f.ctx.Done():
		f.t.Fatalf("gave up waiting for %s", what)
		panic("unreachable")
	}
}

// together runs n calls at once, and returns how many had no error. All others must have the given one.
func together(t testing.TB, n int, allowed error, fn func(i int) error) (succeeded int) {
	t.Helper()
	results := make(chan error)
	for i := range n {
		go func() { results <- fn(i) }()
	}
	for range n {
		if err := <-results; err == nil {
			succeeded++
		} else if allowed == nil || !errors.Is(err, allowed) {
			t.Error(err)
		}
	}
	return succeeded
}

func (f *fixture) do(fn func(*Tx) error) {
	f.t.Helper()
	must(f.t, f.Write(f.ctx, fn))
}

func (f *fixture) sql(query string, args ...any) {
	f.t.Helper()
	f.do(func(tx *Tx) error { return tx.exec(query, args...) })
}

func (f *fixture) count(from string) int {
	return got(value[int](f.Reader, `SELECT count(*) FROM `+from))
}

func (f *fixture) turn(id int64) Turn {
	return got(one(f.Reader, (*Turn).columns, `SELECT `+turnColumns+` FROM inbox WHERE id = $1`, id))
}

func (f *fixture) owner() string { return got(f.Join(f.ctx)).Owner }

// enqueue stores a message as the engine does: behind the open turns of its chat.
func enqueue(tx *Tx, chat, key string, at time.Time) (Turn, error) {
	c, err := tx.Enter(Place{Channel: "c", Chat: chat}, at)
	if err != nil {
		return Turn{}, err
	}
	t := Turn{Channel: "c", Key: key, Conversation: c.ID, Sender: "u", Remembered: true, Received: at, Message: `"` + key + `"`}
	err = tx.Enqueue(&t)
	return t, err
}

func (f *fixture) receive(chat, key string) (t Turn) {
	f.t.Helper()
	f.do(func(tx *Tx) (err error) {
		t, err = enqueue(tx, chat, key, time.Now())
		return err
	})
	return t
}

func (f *fixture) claim(owner string, limit int) (turns []Turn) {
	f.t.Helper()
	// Whoever loses a turn to another claimant tries the next.
	for ready := got(f.ReadyTurns(0)); len(ready) > 0 && len(turns) < limit; ready = ready[1:] {
		var won []Turn
		f.do(func(tx *Tx) (err error) {
			won, err = tx.Claim(owner, ready[0].Turn)
			return err
		})
		turns = append(turns, won...)
	}
	return turns
}

func (f *fixture) save(t Turn, state TurnState) error {
	t.State = state
	return f.Write(f.ctx, func(tx *Tx) error {
		if err := tx.SaveTurn(&t, Tokens{}); err != nil {
			return err
		}
		return tx.Append(t.ID, len(got(tx.Transcript(t.ID))), "[]")
	})
}

// ask makes a turn in a chat of its own, with a request in the given state.
func (f *fixture) ask(owner string, state approval.State, backend approval.Backend) (Turn, approval.Request) {
	f.t.Helper()
	f.receive(rand.Text(), rand.Text())
	t := f.claim(owner, 1)[0]
	r := approval.Request{State: state, Turn: t.ID, Backend: backend, Created: time.Now(), Deadline: time.Now().Add(time.Hour), Source: approval.Source{Channel: "c", From: approval.Person{ID: "u"}}}
	f.do(func(tx *Tx) error { return tx.AddRequest(&r) })
	if state == approval.Pending {
		must(f.t, f.save(t, Waiting))
	}
	return t, r
}

func (f *fixture) move(id string, from, to approval.State) error {
	return f.Write(f.ctx, func(tx *Tx) error {
		r, err := tx.LockRequest(id)
		if err != nil {
			return err
		}
		r.State = to
		return tx.SaveRequest(&r, from)
	})
}

func (f *fixture) audit(n int) {
	f.t.Helper()
	for i := range n {
		f.do(func(tx *Tx) error { return tx.Audit(AuditEntry{Kind: "test", Actor: "u"}, i) })
	}
}
