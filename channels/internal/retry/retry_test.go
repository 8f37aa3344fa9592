package retry

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"gateway/channels"
)

func TestPausesGrowOrAreThePlatformsUntilTheContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		start, down := time.Now(), errors.New("down")
		failures := []error{down, down, &channels.Error{Err: down, RetryAfter: 30 * time.Minute}, &channels.Error{Err: down, RetryAfter: time.Hour}}
		var at []time.Duration
		err := Do(ctx, func() error { return failures[len(at)] }, func(error) { at = append(at, time.Since(start)) })
		const ms = time.Millisecond
		if want := []time.Duration{0, 100 * ms, 300 * ms, 30*time.Minute + 300*ms}; !slices.Equal(at, want) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("failed at %v, and then with %v", at, err)
		}
	})
}
