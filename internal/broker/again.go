package broker

import (
	"encoding/json"
	"errors"
	"time"

	"gateway/approval"
	"gateway/internal/store"
)

// ViaRepeat marks a turn whose message is a [Repeat].
const ViaRepeat approval.Via = "repeat"

// Repeat is the stored form of a turn that makes the call of a timed-out request once more.
// It is judged afresh, and nothing of the old request's votes carries over.
type Repeat struct {
	Source    approval.Source `json:"source"`
	Tool      string          `json:"tool"`
	Arguments string          `json:"arguments"`
}

// askAgain is a press on `Ask again`.
func (b *Broker) askAgain(tx *store.Tx, id string, p approval.Policy, by approval.Person) (approval.Request, error) {
	r, err := tx.Request(id) // not locked yet: a turn's conversation is always locked first
	if err != nil {
		return r, err
	}
	if err := p.MayDecide(&r, by, false); err != nil {
		return r, err
	}
	if !r.CanAskAgain() {
		return r, approval.ErrCannotAskAgain
	}
	message, _ := json.Marshal(Repeat{r.Source, r.Action.Tool, r.Action.Arguments}) // strings always encode
	err = tx.EnqueueBeside(r.Turn, &store.Turn{
		Channel: r.Source.Channel, Key: "again:" + r.ID, Sender: r.Source.From.ID, Remembered: true,
		Received: time.Now(), Via: ViaRepeat, Message: string(message),
	})
	if errors.Is(err, store.ErrDuplicate) {
		return r, approval.ErrCannotAskAgain
	} else if err != nil {
		return r, err
	}
	if r, err = tx.LockRequest(id); err != nil {
		return r, err
	}
	r.RaisedBy = &by
	return r, errors.Join(tx.SaveRequest(&r, r.State), b.record(tx, &r, "raised", by.Actor()), b.refreshCards(tx, &r))
}
