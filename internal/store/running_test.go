package store

import (
	"testing"
	"time"

	"gateway/approval"
)

func TestAnAnswerAboutAJobsHostDoesNotWakeTheTurnThatStartedIt(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		place := Place{Channel: "chat", Chat: "1", Thread: "2", Agent: "ops"}
		turn := Turn{Channel: "chat", Key: "1", State: Waiting, Received: time.Now()}
		f.do(func(tx *Tx) error {
			c, err := tx.Enter(place, time.Now())
			if turn.Conversation = c.ID; err != nil {
				return err
			}
			return tx.Accept(&turn)
		})
		same(t, "the turn's place", got(f.Read(f.ctx).PlaceOf(turn.ID)), place)

		approve := func(r approval.Request) TurnState {
			r.Turn, r.State = turn.ID, approval.Pending
			f.do(func(tx *Tx) error { return tx.AddRequest(&r) })
			r.State = approval.Approved
			f.do(func(tx *Tx) error { return tx.SaveRequest(&r, approval.Pending) })
			return got(f.Read(f.ctx).OpenTurn(turn.ID)).State
		}
		same(t, "after the job's host", approve(approval.Request{Parent: "apr-00000000"}), Waiting)
		same(t, "after its own call", approve(approval.Request{CallIndex: 1}), Ready)
	})
}
