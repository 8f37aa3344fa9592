package backend

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Require returns a variable that a back end cannot work without.
func Require(vars map[string]string, name, what string) (string, error) {
	value := strings.TrimSpace(vars[name])
	if value == "" {
		return "", fmt.Errorf("%s is not set; set it to %s in the gateway's own environment", name, what)
	}
	return value, nil
}

// CreateFailed returns the error of a request to create, marked if it surely made nothing.
func CreateFailed(err error) error {
	if Refused(err) {
		return NothingMade(err)
	}
	return err
}

// GoneIfNotFound turns a 404 into [ErrGone].
func GoneIfNotFound(err error) error {
	if Status(err) == http.StatusNotFound {
		return ErrGone
	}
	return err
}

// Await asks, less and less often, until something is done or has failed.
func Await(ctx context.Context, what string, done func() (bool, error)) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := Sleep(ctx, pause); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
	}
}
