package store

import (
	"math"
	"testing"
	"time"

	"gateway/approval"
)

func TestConsoleMessagesArePagedEditedAndKeepTheirFiles(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		var ids [3]int64
		for i, file := range []File{{}, f.keep([]byte{0, 1, 0xff}), {}} {
			f.do(func(tx *Tx) (err error) {
				ids[i], err = tx.AddConsoleMessage("first draft", file)
				return err
			})
		}
		f.do(func(tx *Tx) error { return tx.EditConsoleMessage(ids[2], "edited") })
		fails(t, f.Write(f.ctx, func(tx *Tx) error { return tx.EditConsoleMessage(0, "none") }), ErrNotFound)

		last := got(f.ConsoleMessages(math.MaxInt64, 2))
		same(t, "the last page", []any{len(last), last[0].ID, last[1].Body}, []any{2, ids[1], "edited"})
		same(t, "the page before", len(got(f.ConsoleMessages(ids[1], 2))), 1)
		same(t, "the file", f.contentOf(got(f.ConsoleFile(ids[1]))), []byte{0, 1, 0xff})
		_, err := f.ConsoleFile(ids[0])
		fails(t, err, ErrNotFound)
	})
}

func TestALoginIsTakenOnceAndRunsOut(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		now := time.Now()
		end, holder := now.Add(time.Hour), Holder{Channel: "slack", User: "U1", Name: "Ana"}
		take := func(digest string, at time.Time) error {
			return f.Write(f.ctx, func(tx *Tx) error {
				_, err := tx.TakeLogin(digest, at)
				return err
			})
		}
		for _, digest := range []string{"used", "unused"} {
			f.do(func(tx *Tx) error { return tx.AddLogin(digest, holder, now, end) })
		}
		f.do(func(tx *Tx) error { return tx.SetNote(loginScope, "of the first format", sortable(end)) })
		same(t, "those who took it", together(t, 8, ErrNotFound, func(int) error { return take("used", now) }), 1)
		same(t, "what is live", got(f.Logins(now)), map[Holder][]string{holder: {"unused"}, {}: {"of the first format"}})
		same(t, "its holder", got(f.Login("unused", now)), holder)
		_, err := f.Login("unused", end)
		fails(t, err, ErrNotFound)
		fails(t, take("unused", end), ErrNotFound)
		f.do(func(tx *Tx) error { return tx.AddLogin("new", holder, end, end.Add(time.Hour)) })
		same(t, "logins kept", f.count("notes WHERE scope = 'login'"), 1)
	})
}

func TestPendingRequestsArePagedByUrgency(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		owner := f.owner()
		var ids, paged []string
		for range 5 {
			_, r := f.ask(owner, approval.Pending, "queue")
			ids = append(ids, r.ID)
		}
		f.ask(owner, approval.Started, "")
		for skip := 0; skip < 8; skip += 2 {
			for _, r := range got(f.PendingPage(skip, 2)) {
				paged = append(paged, r.ID)
			}
		}
		same(t, "ids", paged, ids)
	})
}
