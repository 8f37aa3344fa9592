package channels

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// longestPause bounds what a server can ask for, so that one wrong header does not silence a chat until a restart.
const longestPause = 24 * time.Hour

// Sleep pauses for d. It reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Backoff paces the attempts to reach a platform, or to store what it has sent.
type Backoff struct{ backoff.ExponentialBackOff }

// NewBackoff returns pauses that grow from a quarter of a second to half a minute.
func NewBackoff() *Backoff {
	return &Backoff{backoff.ExponentialBackOff{
		InitialInterval: 250 * time.Millisecond, RandomizationFactor: .2, Multiplier: 2, MaxInterval: 30 * time.Second,
	}}
}

// Retry calls attempt until it succeeds, ctx ends, or again reports false. again is given
// each failure and the pause that would follow, which is never less than the platform has asked for.
func (b *Backoff) Retry(ctx context.Context, attempt func() error, again func(error, time.Duration) bool) error {
	for {
		err := attempt()
		if err == nil || ctx.Err() != nil {
			return err
		}
		pause := max(b.NextBackOff(), RetryAfter(err))
		if !again(err, pause) {
			return err
		}
		if !Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

// PauseOf turns the seconds that a server asks us to wait into a pause of between zero and a day.
func PauseOf(seconds float64) time.Duration {
	if seconds > 0 { // which NaN is not
		return time.Duration(min(seconds, longestPause.Seconds()) * float64(time.Second))
	}
	return 0
}

// PauseIn returns the pause that a Retry-After header asks for, in seconds or as a date, or zero.
func PauseIn(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if at, err := http.ParseTime(value); err == nil {
		return PauseOf(time.Until(at).Seconds())
	}
	seconds, _ := strconv.ParseFloat(value, 64) // absent means no advice
	return PauseOf(seconds)
}
