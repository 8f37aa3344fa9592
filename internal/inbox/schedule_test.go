package inbox

import (
	"context"
	"testing"
	"time"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/internal/app/generation"
	"gateway/internal/store"
)

// noWorkers stores turns, and starts none.
type noWorkers struct {
	Workers
	store *store.Store
}

func (w noWorkers) Take(ctx context.Context, _ int, add func(*store.Tx, int, Hire) (store.Turn, error)) error {
	return w.store.Write(ctx, func(tx *store.Tx) error {
		_, err := add(tx, 0, func(store.Demand) string { return "" })
		return err
	})
}

func TestAScheduleFiresOnceAcrossRestartsAndDowntime(t *testing.T) {
	s := openStore(t)
	in := &Inbox{Store: s, Log: zap.NewNop(), Current: &generation.Current{}, Workers: noWorkers{store: s}}
	cfg := &config.Config{Agents: []*config.Agent{{Key: "a"}}, Channels: []*config.Channel{{Name: "chat"}}}
	in.Current.Swap(&generation.Generation{Store: s, Config: cfg})
	schedule := config.Schedule{Name: "s", Channel: "chat", Chat: "room", Prompt: "go", Next: func(t time.Time) time.Time { return t.Truncate(time.Hour).Add(time.Hour) }}

	// firings looks at the schedule at a time, and finishes and counts the turns that it has made.
	firings := func(after time.Duration) (n int) {
		if _, err := in.fireIfDue(t.Context(), schedule, time.Unix(0, 0).Add(after)); err != nil {
			t.Fatal(err)
		}
		err := s.Write(t.Context(), func(tx *store.Tx) error {
			turns, err := tx.Claim("test", 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
			for _, turn := range turns {
				n, turn.State = n+1, store.Done
				err = tx.SaveTurn(&turn, store.Tokens{})
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	for _, step := range []struct {
		name string
		at   time.Duration
		want int
	}{
		{"first seen", time.Minute, 0},
		{"due", time.Hour, 1},
		{"after a restart", time.Hour + time.Second, 0},
		{"with the clock set back", 59 * time.Minute, 0},
		{"at the same hour again", time.Hour, 0},
		{"after two days away", 49*time.Hour + time.Minute, 1},
		{"and no more", 49*time.Hour + 2*time.Minute, 0},
	} {
		if got := firings(step.at); got != step.want {
			t.Errorf("%s: %d firings, want %d", step.name, got, step.want)
		}
	}

	schedule.Cron, schedule.Next = "@every 5m", func(t time.Time) time.Time { return t.Add(5 * time.Minute) }
	total := 0
	for minute := range 11 {
		total += firings(100*time.Hour + time.Duration(minute)*time.Minute)
	}
	if total != 2 {
		t.Errorf("an interval of five minutes fired %d times in ten", total)
	}
}
