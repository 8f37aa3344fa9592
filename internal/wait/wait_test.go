package wait

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"gateway/channels"
)

func TestRetryWaitsAsLongAsThePlatformAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, attempts := time.Now(), 0
		err := NewBackoff().Retry(t.Context(), func() error {
			if attempts++; attempts < 3 {
				return &channels.Error{RetryAfter: time.Minute}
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
