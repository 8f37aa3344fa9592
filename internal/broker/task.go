package broker

import (
	"cmp"
	"errors"

	"gateway/approval"
	"gateway/internal/store"
)

// ErrTaskOver reports that a call was to start under a task approval that has just ended.
var ErrTaskOver = errors.New("the task approval has ended")

// beginTask makes r's approval that of its whole turn, in place of any earlier one.
func (b *Broker) beginTask(tx *store.Tx, r *approval.Request) error {
	return cmp.Or(b.EndTask(tx, r.Turn), tx.SetTask(r.Turn, r.ID))
}

// EndTask ends a turn's task approval, if it has one, and takes Stop off its card.
func (b *Broker) EndTask(tx *store.Tx, turn int64) error {
	id, err := tx.Task(turn)
	if err != nil || id == "" {
		return err
	}
	err = b.changeTask(tx, id, func(t *approval.Task) { t.Over = true })
	if errors.Is(err, ErrTaskOver) {
		return nil
	}
	return err
}

// changeTask changes an open task, and its card.
func (b *Broker) changeTask(tx *store.Tx, id string, change func(*approval.Task)) error {
	r, err := tx.LockRequest(id)
	if err != nil {
		return err
	}
	if !r.Task.Open() {
		return ErrTaskOver
	}
	change(r.Task)
	return cmp.Or(tx.SaveRequest(&r, r.State), b.refreshCards(tx, &r))
}

// stopTask is a press on Stop.
func (b *Broker) stopTask(tx *store.Tx, id string, p approval.Policy, by approval.Person) (approval.Request, error) {
	r, err := tx.Request(id) // not locked yet: a turn's conversation is always locked first
	if err != nil {
		return r, err
	}
	if err := p.MayStop(&r, by); err != nil {
		return r, err
	}
	turn, err := tx.OpenTurn(r.Turn)
	if err != nil {
		return r, err
	}
	if err := cmp.Or(b.Stop(tx, turn, by.Actor()), b.record(tx, &r, "stopped", by.Actor())); err != nil {
		return r, err
	}
	r.Task.Over = true
	return r, b.courier.Tell(tx, &r, by.Called()+" has stopped this task.")
}
