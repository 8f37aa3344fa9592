package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"gateway/approval"
	"gateway/internal/store"
	"gateway/shell"
)

// Result is how a call that was made has ended.
type Result struct {
	approval.Result
	Request string // its id; empty for a call that changes nothing, and so leaves no record

	// Background is set, to its time limit, for a call that is approved and is to be handed to a job. It has not run yet.
	Background time.Duration

	// The rest is set for commands only.
	Exit   shell.Exit
	Whole  *shell.Capture // the bytes as written, of which Output is a readable summary; the caller closes it
	Longer bool           // Output leaves out a part of Whole
	Footer string         // says how it ended, and what to do about a refusal by the sandbox
}

// Waiting reports that a call's request has been put to a person.
type Waiting struct{ Request string }

func (w *Waiting) Error() string { return "request " + w.Request + " waits for a decision" }

// Refusal reports that a call was not made, and will not be.
type Refusal struct {
	Text string // plain sentences, for the model and for people
	Kind RefusalKind
}

func (r *Refusal) Error() string { return r.Text }

// RefusalKind tells a caller how to go on after a [Refusal].
type RefusalKind int

// The kinds of refusal.
const (
	Rejected RefusalKind = iota // by a check or a rule; a model may try something else
	Denied                      // it needed a person's approval, and has none
	Failed                      // its place could not run it
)

// Unknown reports that a call may have been made, and that nobody knows how it ended.
type Unknown struct {
	Why     string
	Subject string // what it was
	Servers string // how each of its servers stood, if it had any
}

func (u *Unknown) Error() string {
	return "Outcome unknown: " + u.Why + ". It may have run, in whole or in part."
}

const deniedText = "That command needs approval and was denied."

func denied(text, reason string) error {
	if reason != "" {
		text += " Reason: " + reason
	}
	return &Refusal{text, Denied}
}

// resume returns nil if the call is new, or its approval stands.
func (a *attempt) resume(ctx context.Context, now time.Time) error {
	r := a.Request
	if r == nil {
		return nil
	}
	switch r.State {
	case approval.Approved:
		if !r.Lapsed(now) {
			return nil
		}
		why := fmt.Sprintf("its approval is over %s old, and has lapsed", approval.Duration(approval.Fresh))
		return a.withdraw(why, &Refusal{"That command was approved, but not run: " + why + ". Ask again if you still need it.", Denied})
	case approval.Started:
		return a.Lost(ctx, r, false, a.caller)
	case approval.Denied: // by a person, since one that policy denies is never waited for
		return denied(fmt.Sprintf("%s Denied by %s: %s.", deniedText, r.DeniedBy.Called(), r.Headline()), r.Reason)
	case approval.TimedOut:
		return denied("Nobody approved that command in time, so it was not run.", "")
	case approval.Cancelled:
		return denied("That command was cancelled, and not run.", r.Reason)
	}
	return fmt.Errorf("request %s is %s, so its call cannot be made", r.ID, r.State)
}

// Lost records that the gateway stopped while r may have been running, and returns the [*Unknown].
// restored says that the store has come from a backup since.
func (x *Executor) Lost(ctx context.Context, r *approval.Request, restored bool, caller Caller) error {
	const why = "the gateway stopped before it could record how this ended"
	if len(r.Target.Servers) == 0 {
		return x.unknown(r, caller, why)
	}
	stood := asTheyStood(x.Current.Newest().Store.Read(ctx), r, restored)
	caller.Later(func(tx *store.Tx) error { return x.Broker.Finish(tx, r.ID, &stood.Result) })
	return &Unknown{Why: why, Subject: r.Subject(), Servers: joinLines(strings.TrimRight(stood.Output, "\n"), stood.footer)}
}

// Abandon is [Executor.Withdraw] for the request that a turn has left open, if any.
func (x *Executor) Abandon(tx *store.Tx, turn int64, reason string) error {
	r, err := tx.LastRequest(turn)
	if errors.Is(err, store.ErrNotFound) || r.Job != 0 {
		return nil
	} else if err != nil {
		return err
	}
	return x.Withdraw(tx, r.ID, reason)
}

// Withdraw closes a request that nobody will take further, unless it is settled.
// One that had started becomes unknown, and keeps what is known of each of its servers.
func (x *Executor) Withdraw(tx *store.Tx, id, reason string) error {
	r, err := tx.LockRequest(id)
	if err != nil {
		return err
	}
	var known *approval.Result
	if r.State == approval.Started && len(r.Target.Servers) > 0 {
		known = new(asTheyStood(tx.Reader, &r, false).Result)
	}
	return cmp.Or(x.Broker.Cancel(tx, id, "", reason), x.Broker.Finish(tx, id, known))
}

func (x *Executor) unknown(r *approval.Request, caller Caller, why string) error {
	caller.Later(func(tx *store.Tx) error { return x.Broker.Finish(tx, r.ID, nil) })
	return &Unknown{Why: why, Subject: r.Subject()}
}

// withdraw closes the call's request, if it has one, as never run. It returns refusal.
func (a *attempt) withdraw(reason string, refusal error) error {
	if r := a.Request; r != nil {
		notRun := &approval.Result{ExitCode: -1, Ending: "not run: " + reason}
		a.caller.Later(func(tx *store.Tx) error {
			// Whichever fits the request's state takes effect.
			return errors.Join(a.Broker.Cancel(tx, r.ID, "", reason), a.Broker.Finish(tx, r.ID, notRun))
		})
	}
	return refusal
}

// reject refuses a call that does not pass a check.
func (a *attempt) reject(why string) error {
	if a.Request != nil {
		return a.outdated(why)
	}
	return &Refusal{why, Rejected}
}

// outdated refuses a call that was approved, but no longer is what was approved, or no longer may run.
func (a *attempt) outdated(why string) error {
	if a.Request.Action.Summary != "" { // the model can look again, and propose what now fits
		return a.withdraw(why, &Refusal{"That change was approved, but not made: " + why + ".", Rejected})
	}
	return a.withdraw(why, denied("That command was approved, but not run: the settings have changed since.", why))
}

func (a *attempt) failed(err error) error {
	why := a.Mask.Mask(err.Error())
	return a.withdraw(why, &Refusal{"Not run: " + why + ".", Failed})
}
