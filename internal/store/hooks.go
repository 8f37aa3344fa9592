package store

import (
	"encoding/json"
	"time"

	"gateway/channels"
)

// HookChanged is the topic of a post that has become due, or has been sent. It has no key.
const HookChanged Topic = "hook"

// HookPost is a hook's message in chat. It is sent once, and edited whenever its text changes.
type HookPost struct {
	ID      int64     `json:"-"`
	Hook    string    `json:"hook"`
	Name    string    `json:"name,omitempty"` // by which later events find it
	Channel string    `json:"channel"`
	Chat    string    `json:"chat"`
	Under   int64     `json:"under,omitempty"`  // the post in whose thread it goes
	Thread  string    `json:"thread,omitempty"` // the title of a thread to open under it
	Text    string    `json:"text"`             // Markdown
	Began   time.Time `json:"began"`
	Heard   time.Time `json:"heard"` // of its newest event

	Resolved bool    `json:"resolved,omitempty"` // the group of alerts that it shows
	Tally    []Tally `json:"tally,omitempty"`    // of the events that it sums up

	Due     time.Time `json:"due,omitzero"`      // when to send Text; zero once that is queued
	Sending bool      `json:"sending,omitempty"` // the outbox has it
	Sent    time.Time `json:"sent,omitzero"`     // when the outbox was last done with it, even if it failed
	// At is where it has landed, and Replies the thread under it. Each is zero if there is none.
	At      channels.Posted  `json:"at,omitzero"`
	Replies channels.Address `json:"replies,omitzero"`
}

// Tally counts the events that have one title.
type Tally struct {
	Title string `json:"title"`
	Count int    `json:"count"`
}

func (p *HookPost) columns() []any { return []any{&p.ID, fromJSON{p}} }

// LockHook comes before any change to a hook's posts and events.
func (tx *Tx) LockHook(path string) error { return tx.serialise("hook " + path) }

// SaveHookPost stores p, and gives a new one its ID.
func (tx *Tx) SaveHookPost(p *HookPost) error {
	body, err := json.Marshal(p)
	if err != nil {
		return err
	}
	var due int64
	if !p.Due.IsZero() {
		due = p.Due.UnixMilli()
	}
	if p.ID != 0 {
		return tx.exec(`UPDATE hook_posts SET due_at = $2, sending = $3, heard_at = $4, body = $5, sent = $6 WHERE id = $1`,
			p.ID, due, p.Sending, p.Heard.UnixMilli(), string(body), !p.Sent.IsZero())
	}
	p.ID, err = value[int64](tx.Reader, `INSERT INTO hook_posts (hook, name, due_at, sending, heard_at, body, sent)
		VALUES ($1, $2, $3, $4, $5, $6, FALSE) RETURNING id`, p.Hook, p.Name, due, p.Sending, p.Heard.UnixMilli(), string(body))
	return err
}

// QueueHookPost is [Tx.SaveHookPost] for a post whose text has changed.
// The new text is due once pause has passed since the post was last sent.
func (tx *Tx) QueueHookPost(p *HookPost, now time.Time, pause time.Duration) error {
	p.Heard = now
	if p.Due.IsZero() {
		switch next := p.Sent.Add(pause); {
		case p.Sending:
			p.Due = now.Add(pause)
		case next.After(now):
			p.Due = next
		default:
			p.Due = now
		}
		tx.signal(HookChanged, "")
	}
	return tx.SaveHookPost(p)
}

// HookPostSent records that the outbox is done with a post. at and replies are zero unless it made a new message.
func (tx *Tx) HookPostSent(id int64, at channels.Posted, replies channels.Address) error {
	p, err := tx.LockHookPost(id)
	if err != nil {
		return err
	}
	p.Sending, p.Sent = false, time.Now()
	if at != (channels.Posted{}) {
		p.At, p.Replies = at, replies
	}
	tx.signal(HookChanged, "")
	return tx.SaveHookPost(&p)
}

// HookPost returns the post with the given id.
func (r Reader) HookPost(id int64) (HookPost, error) {
	return one(r, (*HookPost).columns, `SELECT id, body FROM hook_posts WHERE id = $1`, id)
}

// LockHookPost returns a post, with its hook locked.
func (tx *Tx) LockHookPost(id int64) (HookPost, error) {
	p, err := tx.HookPost(id)
	if err != nil {
		return p, err
	}
	if err := tx.LockHook(p.Hook); err != nil {
		return p, err
	}
	return tx.HookPost(id)
}

// NamedHookPost returns a hook's newest post of that name.
func (r Reader) NamedHookPost(hook, name string) (HookPost, error) {
	return one(r, (*HookPost).columns, `SELECT id, body FROM hook_posts WHERE hook = $1 AND name = $2 ORDER BY id DESC LIMIT 1`, hook, name)
}

// UnsentHookPosts returns the posts whose text the outbox has yet to be given, oldest first.
func (r Reader) UnsentHookPosts() ([]HookPost, error) {
	return all(r, (*HookPost).columns, `SELECT id, body FROM hook_posts WHERE due_at > 0 AND NOT sending ORDER BY id`)
}

// HookEvent is an event that a hook acts on.
type HookEvent struct {
	ID       int64
	Hook     string
	Post     int64
	Received time.Time
	Halt     Halt
	Work     string // JSON; empty if there is none left to start
}

func (e *HookEvent) columns() []any {
	return []any{&e.ID, &e.Hook, &e.Post, fromMillis{&e.Received}, &e.Halt, &e.Work}
}

// AddHookEvent stores e.
func (tx *Tx) AddHookEvent(e HookEvent) error {
	return tx.exec(`INSERT INTO hook_events (hook, post_id, received_at, halt, work) VALUES ($1, $2, $3, '', $4)`,
		e.Hook, e.Post, e.Received.UnixMilli(), e.Work)
}

// CountHookEvents returns how many events a hook has acted on since the given time.
func (r Reader) CountHookEvents(hook string, since time.Time) (int, error) {
	return value[int](r, `SELECT count(*) FROM hook_events WHERE hook = $1 AND received_at > $2`, hook, since.UnixMilli())
}

// StartableHookEvents returns the events that have work, and whose post is out, oldest first.
func (r Reader) StartableHookEvents() ([]HookEvent, error) {
	return all(r, (*HookEvent).columns, `SELECT e.id, e.hook, post_id, received_at, halt, work
		FROM hook_events e JOIN hook_posts p ON p.id = post_id WHERE work <> '' AND sent ORDER BY e.id`)
}

// StartHookEvent notes that an event has become a turn.
func (tx *Tx) StartHookEvent(id int64) error {
	return tx.exec(`UPDATE hook_events SET work = '' WHERE id = $1`, id)
}
