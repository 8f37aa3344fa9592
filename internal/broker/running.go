package broker

import (
	"cmp"
	"errors"
	"fmt"

	"gateway/approval"
	"gateway/internal/store"
)

// MaxJobs is how many jobs one person may have at once.
const MaxJobs = 5

// CheckJobs returns a [BusyError] if r would be one job too many for its requester.
func CheckJobs(read store.Reader, r *approval.Request) error {
	running, err := read.Running()
	jobs := 0
	for _, other := range running {
		theirs := other.Source.Channel == r.Source.Channel && other.Source.From.ID == r.Source.From.ID
		// An approved job counts only against a new request, which has no id yet. Otherwise two could block each other.
		if theirs && other.Limits.Background && (other.State == approval.Started || r.ID == "") {
			jobs++
		}
	}
	if err != nil || jobs < MaxJobs {
		return err
	}
	return BusyError(fmt.Sprintf("you already have %d jobs; wait for one to end, or stop one", MaxJobs))
}

// HandOver gives an approved request to the turn that addJob stores, unless it has been withdrawn meanwhile.
func (b *Broker) HandOver(tx *store.Tx, id string, addJob func() (turn int64, err error)) error {
	r, err := tx.LockRequest(id)
	if err != nil || r.State != approval.Approved || r.Job != 0 {
		return err
	}
	if r.Job, err = addJob(); err != nil {
		return err
	}
	return tx.SaveRequest(&r, r.State)
}

// ErrNotRunning reports an id that is not that of a command or a job which is under way.
var ErrNotRunning = errors.New("no command or job with that id is running")

// StopRunning ends a job, or the turn that a command belongs to.
func (b *Broker) StopRunning(tx *store.Tx, r *approval.Request, by approval.Person) error {
	turn, err := tx.OpenTurn(cmp.Or(r.Job, r.Turn))
	if errors.Is(err, store.ErrNotFound) || !r.Running() {
		return ErrNotRunning
	}
	return cmp.Or(err, b.Stop(tx, turn, by.Actor()), b.record(tx, r, "stopped", by.Actor()))
}

// Stop ends a turn: its model call, its command, its card and its task approval.
func (b *Broker) Stop(tx *store.Tx, turn store.OpenTurn, actor string) error {
	if err := cmp.Or(tx.StopTurn(turn), b.EndTask(tx, turn.ID)); err != nil {
		return err
	}
	r, err := tx.LastRequest(turn.ID)
	if errors.Is(err, store.ErrNotFound) || r.Job != 0 {
		return nil
	}
	return cmp.Or(err, b.Cancel(tx, r.ID, actor, ""))
}

// Output returns what a command has printed: its last lines while it runs, and its result afterwards.
func Output(read store.Reader, r *approval.Request) (string, error) {
	if r.Result != nil {
		return r.Result.Output, nil
	}
	return read.Tail(r.ID)
}
