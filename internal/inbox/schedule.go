package turn

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/store"
	"gateway/routing"
)

// RunSchedule fires a schedule at its times, until ctx ends. Of the firings
// that were missed while the gateway was away, it makes up for one.
func (e *Engine) RunSchedule(ctx context.Context, s config.Schedule) {
	for {
		next, err := e.fireIfDue(ctx, s, time.Now())
		if err != nil && ctx.Err() == nil {
			e.Log.Error("a schedule could not fire; trying again", zap.String("schedule", s.Name), zap.Error(err))
			next = time.Now().Add(5 * time.Second)
		}
		select {
		case <-time.After(min(time.Until(next), time.Minute)): // timers do not follow a clock that is set
		case <-ctx.Done():
			return
		}
	}
}

// fireIfDue returns when the schedule is due next.
func (e *Engine) fireIfDue(ctx context.Context, s config.Schedule, now time.Time) (time.Time, error) {
	// The cron line is part of the name, so that an edit is not taken for downtime.
	const scope = "schedule"
	name := s.Name + " " + s.Cron
	note, err := e.Store.Read(ctx).Note(scope, name)
	if err != nil {
		return now, err
	}
	if due, err := time.Parse(time.RFC3339, note); err == nil {
		// An interval counts from its last firing; any other line follows a change of time zone.
		if now.Before(due) && (strings.HasPrefix(s.Cron, "@every") || due.Equal(s.Next(now))) {
			return due, nil
		}
		// The key names the firing, so a crash or another replica cannot repeat it.
		if !now.Before(due) {
			if err := e.fire(ctx, s, fmt.Sprintf("schedule:%s:%d", s.Name, due.Unix())); err != nil {
				return now, err
			}
		}
	}
	next := s.Next(now)
	if next.IsZero() {
		return now.Add(time.Hour), nil
	}
	return next, e.Store.Write(ctx, func(tx *store.Tx) error { return tx.SetNote(scope, name, next.Format(time.RFC3339)) })
}

func (e *Engine) fire(ctx context.Context, s config.Schedule, key string) error {
	router := e.newest()
	ch := router.Channel(s.Channel)
	if ch == nil {
		return nil
	}
	policy, _, err := router.Roster(ctx, ch)
	if err != nil {
		return err
	}
	m := channels.Message{Key: key, Address: channels.Address{Chat: s.Chat}, Kind: channels.Group, Text: s.Prompt,
		Sender: channels.Sender{ID: "schedule:" + s.Name}}
	if s.Command != "" {
		m.Text = "/run " + s.Command
		if NamedCommand(s.Command, ch) != nil {
			m.Text = s.Command
		}
	}
	person := approval.Person{ID: m.Sender.ID, Standing: approval.Admitted}
	return e.accept(ctx, []*arrival{{question: question{Message: m, Schedule: s.Name}, policy: policy, asker: routing.Pick(policy, person, m)}})
}

func isScheduled(cfg *config.Config, name string) bool {
	return name != "" && slices.ContainsFunc(cfg.Schedules, func(s config.Schedule) bool { return s.Name == name })
}
