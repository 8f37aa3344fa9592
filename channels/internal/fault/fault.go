// Package fault lets one error serve both the log, as a sentence, and a
// [channels.Check], as a problem and its remedy.
package fault

import (
	"cmp"
	"errors"

	"gateway/channels"
)

type remedied struct {
	cause  error
	remedy string
}

func (r remedied) Error() string { return r.cause.Error() + "; " + r.remedy }
func (r remedied) Unwrap() error { return r.cause }

// WithRemedy adds what the operator can do about err. The remedy may be empty.
func WithRemedy(err error, remedy string) error {
	if remedy == "" {
		return err
	}
	return remedied{err, remedy}
}

// Check reports the outcome of a test, which passed if err is nil.
func Check(name, detail string, err error) channels.Check {
	if err == nil {
		return channels.Check{Name: name, Detail: detail}
	}
	known, _ := errors.AsType[remedied](err)
	return channels.Check{
		Name:    name,
		Problem: cmp.Or(known.cause, err).Error(),
		Remedy:  cmp.Or(known.remedy, "check the network, any proxy and api_url, then try again"),
	}
}
