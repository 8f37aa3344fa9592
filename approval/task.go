package approval

import (
	"time"

	"gateway/shell"
)

// Task is what `Approve task` gives: the rest of one turn's confined commands
// and workspace file changes run unasked. A request has one if its card offers that.
type Task struct {
	For   time.Duration `json:"for"`
	Fence string        `json:"fence"` // of the confined commands that it covers
	// Pins are those of the servers that it covers, besides this host.
	Pins []string `json:"pins,omitempty"`

	Until time.Time `json:"until,omitzero"` // set once it is approved
	Over  bool      `json:"over,omitempty"` // its turn has ended, or was stopped
	// Ran holds the headlines of the newest calls that have started under it, and Count how many have.
	Ran   []string `json:"ran,omitempty"`
	Count int      `json:"count,omitempty"`
}

// tasksShown is how many calls a task's card lists.
const tasksShown = 8

// Open reports whether t, which may be nil, was approved and its turn goes on.
func (t *Task) Open() bool { return t != nil && !t.Until.IsZero() && !t.Over }

// Add notes that r has started under t.
func (t *Task) Add(r *Request) {
	t.Ran, t.Count = append(t.Ran, r.Headline()), t.Count+1
	t.Ran = t.Ran[max(0, len(t.Ran)-tasksShown):]
}

// offersTasks reports whether one tap may cover a task on this channel. That rests on the fence.
func (p Policy) offersTasks() bool {
	a := p.Channel.Approval
	return a.Task > 0 && a.Quorum <= 1 && !p.Channel.Sandbox.Off && !p.CannotConfine()
}

// TaskStands reports whether the task that was approved with r still covers
// an agent's calls, given its approver as they are now.
func (p Policy) TaskStands(r *Request, approver Person, agent string, now time.Time) bool {
	t := r.Task
	return t.Open() && p.offersTasks() && now.Before(t.Until) && now.Sub(r.Decided) < p.Channel.Approval.Task &&
		t.Fence == p.Fence(shell.Confined) && r.Source.Agent == agent && p.MayDecide(r, approver, true) == nil
}

// MayStop returns nil if a person may press Stop on the card of r.
func (p Policy) MayStop(r *Request, by Person) error {
	if err := p.MayDecide(r, by, false); err != nil {
		return err
	}
	if !r.Task.Open() {
		return ErrTaskOver
	}
	return nil
}
