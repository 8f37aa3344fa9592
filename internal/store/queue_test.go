package store

import "testing"

func TestOnlyATurnThatHasSavedNothingCanBeReplaced(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		begun, fresh := f.receive("a", "1"), f.receive("b", "2")
		f.sql(`UPDATE inbox SET message = 'hello'`)
		f.do(func(tx *Tx) error {
			must(t, tx.Append(begun.ID, 0, "[]"))
			same(t, "a turn that has saved", got(tx.UntouchedMessage(begun.ID)), "")
			same(t, "a fresh turn", got(tx.UntouchedMessage(fresh.ID)), "hello")
			must(t, tx.Withdraw(OpenTurn{ID: fresh.ID, Conversation: fresh.Conversation}))
			same(t, "a withdrawn turn", got(tx.UntouchedMessage(fresh.ID)), "")
			same(t, "a known key", got(tx.HasEither(fresh.Channel, "9", fresh.Key)), true)
			same(t, "unknown keys", got(tx.HasEither(fresh.Channel, "8", "9")), false)
			return nil
		})
		same(t, "remembered", f.turn(fresh.ID).Remembered, false)
	})
}
