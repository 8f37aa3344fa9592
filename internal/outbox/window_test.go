package outbox

import (
	"math/rand/v2"
	"testing"
	"time"

	"gateway/channels"
)

func TestNoSpanHoldsMoreSendsThanThePaceAndNoneWaitsNeedlessly(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 200 {
		pace := channels.Pace{Count: 1 + random.IntN(30), Per: time.Duration(1+random.IntN(2000)) * time.Millisecond}
		w, now := window{pace: pace}, time.Unix(0, 0)
		var sent []time.Time
		for range 300 {
			now = now.Add(time.Duration(random.Int64N(int64(2*pace.Per) / int64(pace.Count))))
			want := now
			if n := len(sent); n >= pace.Count && sent[n-pace.Count].Add(pace.Per).After(now) {
				want = sent[n-pace.Count].Add(pace.Per)
			}
			got := now
			if random.IntN(4) > 0 {
				got = now.Add(w.reserve(now))
			} else if !w.spare(now, 2) {
				continue
			}
			if !got.Equal(want) {
				t.Fatalf("under %+v, send %d goes at %v, want %v", pace, len(sent), got, want)
			}
			sent = append(sent, got)
		}
	}
}

func TestDraftsLeaveRoomForReplies(t *testing.T) {
	w, now := window{pace: channels.Pace{Count: 30, Per: time.Second}}, time.Now()
	drafts := 0
	for w.spare(now, channelShare) {
		drafts++
	}
	if pause := w.reserve(now); drafts != 30/channelShare || pause != 0 {
		t.Errorf("after %d drafts, a reply waits %v", drafts, pause)
	}
}
