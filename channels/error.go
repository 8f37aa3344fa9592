package channels

import (
	"errors"
	"time"
)

// Error is a failure that says whether, and when, to try again. Any other
// error from an adapter is worth retrying with back-off.
type Error struct {
	Err error
	// Final is set when the same call will fail again: a bad token, a closed chat.
	Final bool
	// Unauthorized is set when the credentials are at fault, so that the message is worth keeping.
	Unauthorized bool
	// RetryAfter is the pause that the platform asked for.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// IsFinal reports whether the call that gave err will fail again.
func IsFinal(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Final
}

// IsHopeless is [IsFinal], except for bad credentials: a message that waits on those can be sent once they are mended.
func IsHopeless(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Final && !failure.Unauthorized
}

// RetryAfter returns the pause that the platform asked for with err, or zero.
func RetryAfter(err error) time.Duration {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.RetryAfter
	}
	return 0
}
