package inbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gateway/channels"
	"gateway/config"
	"gateway/internal/hook"
	"gateway/internal/store"
)

const (
	// A post that events keep changing is edited at most this often. Where it
	// cannot be edited, each change is a new message, so those are rarer.
	editPause, repostPause = 5 * time.Second, 15 * time.Minute
	// A group of alerts whose resolution never came gets a new post if all its alerts
	// began at least newOutbreak after we last heard of it.
	newOutbreak = time.Hour
	// summaryName names the post that sums up the events past a hook's limit, and titlesShown is how many it lists.
	summaryName, titlesShown = "summary", 10
)

// Event stores what has come to a hook, or returns [store.ErrDuplicate] for a repeat. Once it
// returns nil, the event will be posted and acted on, or summed up, whatever happens to the process.
func (in *Inbox) Event(ctx context.Context, h *config.Hook, e hook.Event) error {
	return in.Store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.LockHook(h.Path); err != nil {
			return err
		}
		i := intake{tx: tx, hook: h, event: e, now: time.Now(), edits: in.Outbox.Edits(h.Channel)}
		if err := i.useKey(); err != nil {
			return err
		}
		return i.take()
	})
}

// intake is one event, in the transaction that stores it.
type intake struct {
	tx    *store.Tx
	hook  *config.Hook
	event hook.Event
	now   time.Time
	edits bool // its channel can edit a message
}

func (i intake) useKey() error {
	key, life := "hook:"+i.hook.Path+":"+i.event.Key, i.event.KeyLife
	switch {
	case i.event.Key == "":
		return nil
	case life == 0:
		return i.tx.UseKey(i.hook.Channel, key, i.now)
	}
	// A key that expires is stored with the start of its period, so a repeat finds it in this period or the one before.
	keyAt := func(t time.Time) string { return fmt.Sprint(key, ":", t.Truncate(life).Unix()) }
	earlier := i.now.Add(-life)
	if used, err := i.tx.KeyUsedSince(i.hook.Channel, keyAt(earlier), earlier); used || err != nil {
		return cmp.Or(err, store.ErrDuplicate)
	}
	return i.tx.UseKey(i.hook.Channel, keyAt(i.now), i.now)
}

func (i intake) take() error {
	head, err := i.find(i.event.Session)
	if err != nil {
		return err
	}
	alerts := i.event.Alerts
	switch {
	case alerts == nil || head.ID == 0:
	case head.Resolved && alerts.Firing == 0:
		return store.ErrDuplicate
	case !head.Resolved && (alerts.Firing == 0 || alerts.Since.Before(head.Heard.Add(newOutbreak))):
		return i.update(head)
	default:
		head = i.newPost(i.event.Session)
	}
	acted, err := i.tx.CountHookEvents(i.hook.Path, i.now.Add(-time.Hour))
	switch {
	case err != nil:
		return err
	case acted >= i.hook.MaxPerHour:
		return i.sumUp()
	}
	return i.act(head)
}

// find returns the post of that name in the hook's chat, or else a new one that is not stored yet.
func (i intake) find(name string) (store.HookPost, error) {
	if name == "" {
		return i.newPost(name), nil
	}
	p, err := i.tx.NamedHookPost(i.hook.Path, name)
	if errors.Is(err, store.ErrNotFound) || err == nil && (p.Channel != i.hook.Channel || p.Chat != i.hook.Chat) {
		return i.newPost(name), nil
	}
	return p, err
}

func (i intake) newPost(name string) store.HookPost {
	return store.HookPost{Hook: i.hook.Path, Name: name, Channel: i.hook.Channel, Chat: i.hook.Chat, Began: i.now}
}

// act queues the event's post: as its session's first, or else in the thread under that. The work starts once it is out.
func (i intake) act(head store.HookPost) error {
	post, work := head, i.event.Work
	if alerts := i.event.Alerts; alerts != nil && alerts.Firing == 0 {
		post.Resolved, work = true, hook.Work{}
	}
	if head.ID != 0 {
		head.Heard, post = i.now, i.newPost("")
		post.Under = head.ID
		if err := i.tx.SaveHookPost(&head); err != nil {
			return err
		}
	} else if !post.Resolved && (!work.IsZero() || post.Name != "") {
		post.Thread = i.event.Title
	}
	post.Text = i.event.Post
	if err := i.tx.QueueHookPost(&post, i.now, 0); err != nil {
		return err
	}
	stored := store.HookEvent{Hook: i.hook.Path, Post: post.ID, Received: i.now}
	if !work.IsZero() {
		text, _ := json.Marshal(hookTurn{Hook: i.hook.Path, Title: i.event.Title, Work: work}) // strings always encode
		stored.Work = string(text)
	}
	return i.tx.AddHookEvent(stored)
}

// update brings the post of a group of alerts up to date. In its thread, one note counts the repeats and one tells of the end.
func (i intake) update(head store.HookPost) error {
	firing := i.event.Alerts.Firing
	changed := head.Text != i.event.Post
	head.Text, head.Heard, head.Resolved = i.event.Post, i.now, firing == 0
	var err error
	if changed && i.edits {
		err = i.tx.QueueHookPost(&head, i.now, editPause)
	} else {
		err = i.tx.SaveHookPost(&head)
	}
	note, findErr := i.find(fmt.Sprint("repeats of ", head.ID))
	if err := errors.Join(err, findErr); err != nil {
		return err
	}
	title, at := channels.Escape(i.event.Title), i.now.UTC().Format("2 Jan 15:04 UTC")
	if head.Resolved {
		note = i.newPost("")
		note.Text = fmt.Sprintf("✅ %s was resolved at %s.", title, at)
	} else {
		note.Tally = counted(note.Tally, "")
		note.Text = fmt.Sprintf("🔥 %s is still firing at %s (alerts: %d, repeats: %d).", title, at, firing, note.Tally[0].Count)
	}
	note.Under = head.ID
	return i.tx.QueueHookPost(&note, i.now, i.pause())
}

// sumUp counts the event in a message that stands for all those of an hour that are past the hook's limit.
func (i intake) sumUp() error {
	post, err := i.find(summaryName)
	if err != nil {
		return err
	}
	if i.now.Sub(post.Began) > time.Hour {
		post = i.newPost(summaryName)
	}
	title := i.event.Title
	if alerts := i.event.Alerts; alerts != nil && alerts.Firing == 0 {
		title += " (resolved)"
	}
	post.Tally = counted(post.Tally, title)
	total, lines := 0, []string{""}
	for _, t := range post.Tally {
		total, lines = total+t.Count, append(lines, fmt.Sprintf("• %d × %s", t.Count, channels.Escape(cmp.Or(t.Title, "others"))))
	}
	lines[0] = fmt.Sprintf("⚠️ **%s** is past its limit of %d events an hour (`max_per_hour`). Not acted on since %s: %d in all.",
		channels.Escape("Hook "+i.hook.Path), i.hook.MaxPerHour, post.Began.UTC().Format("2 Jan 15:04 UTC"), total)
	post.Text = strings.Join(lines, "\n")
	return i.tx.QueueHookPost(&post, i.now, i.pause())
}

// counted adds one to a title's count. Titles past those that are shown share the empty one.
func counted(tally []store.Tally, title string) []store.Tally {
	at := slices.IndexFunc(tally, func(t store.Tally) bool { return t.Title == title })
	switch {
	case at >= 0:
		tally[at].Count++
		return tally
	case len(tally) >= titlesShown && title != "":
		return counted(tally, "")
	}
	return append(tally, store.Tally{Title: title, Count: 1})
}

func (i intake) pause() time.Duration {
	if i.edits {
		return editPause
	}
	return repostPause
}
