package sim

import (
	"testing"
	"testing/synctest"
	"time"

	"gateway/channels"
)

func TestRatesAreSlidingWindows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Recorder
		r.EnforceRateLimits()
		for i, step := range []struct{ after, wait time.Duration }{
			{0, 0}, {600, 0}, {100, 300}, {300, 0}, {100, 500}, {500, 0},
		} {
			time.Sleep(step.after * time.Millisecond)
			if got := r.Attempt("a", Rate{Count: 2, Per: time.Second}); got.RetryAfter != step.wait*time.Millisecond {
				t.Errorf("send %d met %+v", i, got)
			}
		}
	})
}

func TestAnEditReplacesItsPostAndCanBeAwaited(t *testing.T) {
	var r Recorder
	for _, p := range [][2]string{{"a", "working"}, {"b", "other"}, {"a", "done"}} {
		r.Record(Post{ID: "1", Address: channels.Address{Chat: p[0]}, Text: p[1]})
	}
	if posts := r.Posts(); len(posts) != 2 || posts[0].Text != "done" || posts[0].Edits != 1 {
		t.Errorf("got %+v", posts)
	}
	first, err := r.Await(t.Context(), Containing("working"))
	if err != nil {
		t.Fatal(err)
	}
	if p, err := r.AwaitAfter(t.Context(), first.Seq, func(p Post) bool { return p.Chat == "a" }); err != nil || p.Text != "done" {
		t.Errorf("got %+v, %v", p, err)
	}
}
