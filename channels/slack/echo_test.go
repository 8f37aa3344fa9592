package slack

import (
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestPostsThatNeverComeBackAreLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logged := observer.New(zap.WarnLevel)
		w := newEchoWatch()
		go w.run(t.Context(), zap.New(core))
		for i, step := range []struct {
			echoes   uint64
			warnings int
		}{{1, 0}, {0, 1}, {0, 1}, {1, 1}, {0, 2}} {
			synctest.Wait()
			w.posted(w.events.Load())
			w.events.Add(step.echoes)
			time.Sleep(2 * echoWithin)
			if got := logged.FilterMessageSnippet("Enable Events").Len(); got != step.warnings {
				t.Fatalf("after post %d: %d warnings", i, got)
			}
		}
	})
}
