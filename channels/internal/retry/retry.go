// Package retry repeats a step on the way in, where to give up would lose a message.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"

	"gateway/channels"
)

// Do calls step until it succeeds or ctx ends. It pauses for longer each time,
// or for as long as the platform asks, and tells failed of each failure.
func Do(ctx context.Context, step func() error, failed func(error)) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: 10 * time.Second}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := step()
		if err != nil && ctx.Err() == nil {
			failed(err)
		}
		if pause := channels.RetryAfter(err); pause > 0 {
			err = &backoff.RetryAfterError{Duration: pause}
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}
