package outbox

import (
	"context"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/internal/store"
)

// typist has limits like Telegram's, and only counts typing signs.
type typist struct {
	channels.Adapter
	signs atomic.Int64
}

func (*typist) Limits() channels.Limits {
	return channels.Limits{Overall: channels.Pace{Count: 30, Per: time.Second}, PerDM: channels.Pace{Count: 10, Per: 10 * time.Second}}
}

func (a *typist) Typing(context.Context, channels.Address) error {
	a.signs.Add(1)
	return nil
}

func TestALaneForgetsChatsThatHaveGoneQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, most := newLane(&typist{}), 0
		for chat := range 5000 {
			if err := l.paced(t.Context(), store.Delivery{Chat: strconv.Itoa(chat), Direct: true, Person: strconv.Itoa(chat)}, func() error { return nil }); err != nil {
				t.Fatal(err)
			}
			most = max(most, len(l.chats.values)+len(l.overall.sends), len(l.people.values))
		}
		if most > 1000 { // 300 chats are within their window at any time
			t.Errorf("it held %d windows and sends", most)
		}
	})
}

func TestWaitingDraftsHoldNoGoroutinesAndEndWhenClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, adapter := New(nil, nil, nil, zap.NewNop()), &typist{}
		o.Use(map[string]channels.Adapter{"chat": adapter})
		before := runtime.NumGoroutine()
		var drafts []*Draft
		for range 300 {
			drafts = append(drafts, o.Draft(t.Context(), Recipient{Channel: "chat"}))
		}
		time.Sleep(draftDelay + draftTick)
		synctest.Wait()
		if held := runtime.NumGoroutine() - before; held > len(drafts)/10 {
			t.Errorf("%d drafts hold %d goroutines", len(drafts), held)
		}
		for _, d := range drafts {
			d.Close()
		}
		time.Sleep(time.Minute)
		if signs := adapter.signs.Load(); signs != 30/channelShare {
			t.Errorf("%d typing signs", signs)
		}
	})
}
