package store

import (
	"slices"

	"gateway/approval"
)

// Running returns the commands and jobs that are under way, oldest first.
func (r Reader) Running() ([]approval.Request, error) {
	requests, err := r.requests(`state IN ('approved', 'started') AND parent = '' ORDER BY seq`)
	return slices.DeleteFunc(requests, func(r approval.Request) bool { return !r.Running() }), err
}

// SetTail keeps the last lines of a running command. Empty ones remove them.
func (tx *Tx) SetTail(request, lines string) error { return tx.SetNote("tail", request, lines) }

// Tail returns what [Tx.SetTail] has kept.
func (r Reader) Tail(request string) (string, error) { return r.Note("tail", request) }

// LockJobs keeps a person's other jobs from starting until the commit.
func (tx *Tx) LockJobs(channel, requester string) error {
	return tx.serialise("jobs " + channel + " " + requester)
}
