package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"gateway/approval"
)

func TestAMessageIsStoredOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		replicas := []*fixture{f, f.replica()}
		same(t, "stored", together(t, 10, ErrDuplicate, func(i int) error {
			return replicas[i%2].Write(f.ctx, func(tx *Tx) error {
				_, err := enqueue(tx, fmt.Sprint("chat", i%3), "key", time.Now())
				return err
			})
		}), 1)
	})
}

// work finishes turns as they become ready, and reports each before it does, until ctx ends.
func (f *fixture) work(ctx context.Context, owner string, ran chan<- Turn) {
	f.Follow(ctx, TurnReady, func([]string, bool) (again time.Time, _ error) {
		turns := f.claim(owner, 2)
		if len(turns) > 2 {
			f.t.Errorf("claimed %d turns", len(turns))
		}
		for _, turn := range turns {
			ran <- turn
			must(f.t, f.save(turn, Done))
			again = time.Now()
		}
		return again, nil
	})
}

func TestEachTurnRunsOnceAndInTheOrderOfItsConversation(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		const chats, each = 6, 15
		replicas, ran := []*fixture{f, f.replica()}, make(chan Turn, 2*chats*each)
		ctx, stop := context.WithCancel(f.ctx)
		var wg sync.WaitGroup
		for i := range 4 {
			owner := replicas[i%2].owner()
			wg.Go(func() { replicas[i%2].work(ctx, owner, ran) })
		}
		for chat := range chats {
			wg.Go(func() {
				for i := range each {
					replicas[i%2].receive(fmt.Sprint(chat), fmt.Sprint(chat, " ", i))
				}
			})
		}
		last := map[int64]int64{}
		for range chats * each {
			turn := await(f, "a turn", ran)
			if turn.ID <= last[turn.Conversation] {
				t.Errorf("turn %d ran after %d", turn.ID, last[turn.Conversation])
			}
			last[turn.Conversation] = turn.ID
		}
		stop()
		wg.Wait()
		same(t, "backlog", got(f.Backlog()), Backlog{})
	})
}

func TestOnlyItsOwnerSavesATurn(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		first, second := f.owner(), f.owner()
		f.receive("chat", "m")
		mine := f.claim(first, 5)[0]
		f.do(func(tx *Tx) error { return tx.ReleaseTurn(&mine) })
		theirs := f.claim(second, 5)[0]
		fails(t, f.save(mine, Done), ErrNotOwner)
		must(t, f.save(theirs, Done))
		fails(t, f.save(theirs, Running), ErrNotOwner)
	})
}

func TestARestartFreesTheTurnsThatWereRunning(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		turn, _ := f.ask(f.owner(), approval.Started, "")
		f.close()
		f = f.place.open(t)
		same(t, "resumed", f.claim(f.owner(), 5)[0].ID, turn.ID)
	})
}

func TestOneOfManyDecidersWinsAndWakesTheTurn(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		turn, r := f.ask(f.owner(), approval.Pending, "")
		id, _, err := f.MostUrgent()
		must(t, err)
		same(t, "most urgent", id, r.ID)
		replicas, verdicts := []*fixture{f, f.replica()}, []approval.State{approval.Approved, approval.Denied, approval.TimedOut}
		same(t, "winners", together(t, 12, ErrRequestMoved, func(i int) error { return replicas[i%2].move(r.ID, approval.Pending, verdicts[i%3]) }), 1)
		same(t, "turn", f.turn(turn.ID).State, Ready)
		same(t, "settled", []int{len(got(f.SettledRequests("", 5))), len(got(f.SettledRequests(r.ID, 5)))}, []int{1, 0})
	})
}

func TestNothingLeadsBackToStarted(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		owner := f.owner()
		for _, from := range []approval.State{approval.Pending, approval.Finished, approval.Unknown, approval.Denied, approval.TimedOut, approval.Cancelled} {
			if _, r := f.ask(owner, from, ""); f.move(r.ID, from, approval.Started) == nil {
				t.Errorf("a request went from %s to started", from)
			}
		}
	})
}

func TestAStopNeverMissesATurnThatIsParking(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		owner, halted := f.owner(), errors.New("halted")
		for i := range 25 {
			f.receive(fmt.Sprint(i), fmt.Sprint(i))
			turn := f.claim(owner, 1)[0]
			park := func(tx *Tx) error {
				parked := turn
				parked.State = Waiting
				if err := tx.SaveTurn(&parked, Tokens{}); err != nil || parked.Halt != "" {
					return errors.Join(err, halted)
				}
				return tx.AddRequest(&approval.Request{State: approval.Pending, Turn: turn.ID})
			}
			stop := func(tx *Tx) error {
				_ = tx.StopTurn(OpenTurn{ID: turn.ID, Conversation: turn.Conversation})
				r, err := tx.LastRequest(turn.ID)
				if errors.Is(err, ErrNotFound) {
					return nil
				}
				r.State = approval.Cancelled
				return tx.SaveRequest(&r, approval.Pending)
			}
			together(t, 2, halted, func(i int) error { return f.Write(f.ctx, []func(*Tx) error{park, stop}[i]) })
			f.claim(owner, 1)
			same(t, "pending", len(got(f.PendingRequests())), 0)
			same(t, "to be interrupted", got(f.StoppedTurns(owner)), []int64{turn.ID})
			must(t, f.save(turn, Done))
		}
	})
}

func TestANamedCommandStartsOnceAndPendingRequestsKeepToTheirLimit(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		busy := errors.New("busy")
		same(t, "copies", together(t, 10, busy, func(i int) error {
			return f.Write(f.ctx, func(tx *Tx) error {
				if _, err := tx.LockHolder("deploy"); err == nil {
					return busy
				}
				return tx.AddRequest(&approval.Request{State: approval.Started, Turn: int64(i), Limits: approval.Limits{Lock: "deploy"}})
			})
		}), 1)
		same(t, "pending", together(t, 10, busy, func(i int) error {
			return f.Write(f.ctx, func(tx *Tx) error {
				if n, _ := tx.CountPending("", ""); n >= 3 {
					return busy
				}
				return tx.AddRequest(&approval.Request{State: approval.Pending, Turn: int64(100 + i)})
			})
		}), 3)
	})
}

func TestWhatIsForgottenIsNotSummarised(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		owner := f.owner()
		var turns []Turn
		for i := range 3 {
			f.receive("chat", fmt.Sprint(i))
			turns = append(turns, f.claim(owner, 1)...)
			must(t, f.save(turns[i], Done))
		}
		c := turns[0].Conversation
		f.do(func(tx *Tx) error { return tx.Summarise(c, turns[0].ID, "first") })
		same(t, "history", got(f.History(c, 10)), []PastTurn{{turns[1].ID, Transcript{"[]"}}, {turns[2].ID, Transcript{"[]"}}})
		same(t, "has spoken", got(f.HasSpoken(Place{Channel: "c", Chat: "chat"}, "u")), true)
		f.do(func(tx *Tx) error {
			_, err := tx.Forget(c, "")
			return errors.Join(err, tx.Summarise(c, turns[1].ID, "late"))
		})
		same(t, "summary", got(f.Conversation(c)).Summary, "")
		same(t, "turns remembered", len(got(f.History(c, 10))), 0)
	})
}
