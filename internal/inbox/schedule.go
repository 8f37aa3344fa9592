package inbox

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/app/generation"
	"gateway/internal/store"
	"gateway/internal/wait"
	"gateway/routing"
)

// RunSchedule fires a schedule at its times, until ctx ends. Of the firings
// that were missed while the gateway was away, it makes up for one.
func (in *Inbox) RunSchedule(ctx context.Context, s config.Schedule) {
	for {
		next, err := in.fireIfDue(ctx, s, time.Now())
		if err != nil && ctx.Err() == nil {
			in.Log.Error("a schedule could not fire; trying again", zap.String("schedule", s.Name), zap.Error(err))
			next = time.Now().Add(5 * time.Second)
		}
		if !wait.Sleep(ctx, min(time.Until(next), time.Minute)) { // timers do not follow a clock that is set
			return
		}
	}
}

// dueNote names the note that says when a schedule is due. The cron line is
// part of the name, so that an edit is not taken for downtime.
func dueNote(s config.Schedule) (scope, name string) { return "schedule", s.Name + " " + s.Cron }

// NextFiring returns when a schedule fires next, or zero if it never does.
func NextFiring(read store.Reader, s config.Schedule, now time.Time) (time.Time, error) {
	note, err := read.Note(dueNote(s))
	if due, err := time.Parse(time.RFC3339, note); err == nil {
		return due, nil
	}
	return s.Next(now), err
}

// fireIfDue returns when the schedule is due next.
func (in *Inbox) fireIfDue(ctx context.Context, s config.Schedule, now time.Time) (time.Time, error) {
	scope, name := dueNote(s)
	note, err := in.Store.Read(ctx).Note(scope, name)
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
			if err := in.fire(ctx, s, fmt.Sprintf("schedule:%s:%d", s.Name, due.Unix())); err != nil {
				return now, err
			}
		}
	}
	next := s.Next(now)
	if next.IsZero() {
		return now.Add(time.Hour), nil
	}
	return next, in.Store.Write(ctx, func(tx *store.Tx) error { return tx.SetNote(scope, name, next.Format(time.RFC3339)) })
}

func (in *Inbox) fire(ctx context.Context, s config.Schedule, key string) error {
	g := in.Current.Newest()
	ch := g.Channel(s.Channel)
	if ch == nil {
		return nil
	}
	gate, err := g.Gate(ctx, ch)
	if err != nil {
		return err
	}
	f := firing{Schedule: s.Name, Chat: s.Chat}
	source := f.source(s.Channel)
	asker := routing.Pick(gate.Policy, source.From, source)
	_, command := scheduled(&s, ch)
	q := Question{Source: source, command: command}
	return in.accept(ctx, &arrival{Question: q, key: key, stored: f, policy: gate.Policy, asker: asker})
}

// firing is the stored form of a schedule's turn. What to do is read from the config, which may hold secrets.
type firing struct {
	Schedule string `json:"schedule"`
	Chat     string `json:"chat"`
}

func (f firing) source(channel string) approval.Source {
	return approval.Source{From: generation.Scheduler(f.Schedule), Channel: channel, Chat: f.Chat, ChatKind: channels.Group}
}

func readFiring(g *generation.Generation, row store.Turn) (Question, error) {
	var f firing
	err := json.Unmarshal([]byte(row.Message), &f)
	q := Question{Source: f.source(row.Channel)}
	q.fillFromSchedule(g)
	return q, err
}

// fillFromSchedule sets the text and the command to those of the schedule that asks, if the config has it.
func (q *Question) fillFromSchedule(g *generation.Generation) {
	if s, ch := g.Schedule(q.Source.From), g.Channel(q.Source.Channel); s != nil && ch != nil {
		q.Text, q.command = scheduled(s, ch)
	}
}

// scheduled returns what a schedule asks for, as the history shows it and as a command, if it is one.
func scheduled(s *config.Schedule, ch *config.Channel) (string, chatCommand) {
	switch {
	case s.Command == "":
		return s.Prompt, parseCommand(s.Prompt, ch)
	case NamedCommand(s.Command, ch) != nil:
		return s.Command, parseCommand(s.Command, ch)
	}
	return "/run " + s.Command, chatCommand{name: "run", text: s.Command, known: true, queues: true}
}
