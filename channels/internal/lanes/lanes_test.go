package lanes

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestFullLanesWaitAndKeepOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		var got, want []int
		var calls int
		l := New(func(_ string, batch []int) { <-release; got = append(got, batch...); calls++ })
		for i := range capacity {
			l.Add(t.Context(), "chat", i)
			want = append(want, i)
		}
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		l.Add(brief, "chat", -1)
		close(release)
		l.Close()
		l.Add(t.Context(), "chat", -2)
		synctest.Wait()
		if !slices.Equal(got, want) || calls > 2 {
			t.Errorf("%d of %d items in %d calls", len(got), len(want), calls)
		}
	})
}
