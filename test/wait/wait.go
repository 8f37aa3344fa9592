// Package wait polls, for tests, what gives no event to wait on, such as the end of another's child.
package wait

import (
	"testing"
	"time"
)

// Until returns once done does, and fails the test if that takes minutes. What completes "still waiting until".
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
		time.Sleep(pause)
	}
}
