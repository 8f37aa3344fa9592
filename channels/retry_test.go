package channels

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestRetryWaitsAsLongAsThePlatformAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, attempts := time.Now(), 0
		err := NewBackoff().Retry(t.Context(), func() error {
			if attempts++; attempts < 3 {
				return &Error{RetryAfter: time.Minute}
			}
			return nil
		}, func(error, time.Duration) bool { return true })
		if took := time.Since(began); err != nil || took != 2*time.Minute {
			t.Errorf("got %v after %s, want success after 2m", err, took)
		}
	})
}

func TestRetryStopsWhenToldOrCancelled(t *testing.T) {
	down := errors.New("down")
	fail := func() error { return down }
	if err := NewBackoff().Retry(t.Context(), fail, func(error, time.Duration) bool { return false }); !errors.Is(err, down) {
		t.Errorf("told to stop: got %v, want %v", err, down)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := NewBackoff().Retry(ctx, fail, func(error, time.Duration) bool {
		cancel()
		return true
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled in a pause: got %v", err)
	}
}

func TestRetryAfterIsReadInEachFormAndBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for value, want := range map[string]time.Duration{
			"": 0, "soon": 0, "-5": 0, "NaN": 0, date(-time.Minute): 0,
			"3": 3 * time.Second, "0.25": 250 * time.Millisecond, date(time.Minute): time.Minute,
			"1800000000": 24 * time.Hour, "1e30": 24 * time.Hour, "Inf": 24 * time.Hour, // a Unix time, and nonsense
		} {
			if got := ProxyError(http.StatusServiceUnavailable, http.Header{"Retry-After": {value}}).RetryAfter; got != want {
				t.Errorf("%q gives %s, want %s", value, got, want)
			}
		}
	})
}
