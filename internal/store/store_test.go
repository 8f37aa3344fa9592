package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"gateway/approval"
	"gateway/routing"

	"pgregory.net/rapid"
)

func TestAWriteIsAllOrNothingAndSparesItsNeighbours(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		refused := errors.New("refused")
		after := make(chan int, 40)
		together(t, 40, refused, func(i int) error {
			return f.Write(f.ctx, func(tx *Tx) error {
				tx.After(func() { after <- i })
				err := errors.Join(tx.SetNote("s", fmt.Sprint(i), "v"), tx.AddDelivery(Delivery{Channel: "c", Chat: "x"}))
				if i%2 == 1 {
					return refused
				}
				return err
			})
		})
		same(t, "notes, deliveries and effects", []int{f.count("notes"), f.count("outbox"), len(after)}, []int{20, 20, 20})
	})
}

func TestAFailureThatIsIgnoredStillFailsTheWrite(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		fails(t, f.Write(f.ctx, func(tx *Tx) error {
			_ = tx.SetNote("s", "n", "v")
			_ = tx.exec(`INSERT INTO notes VALUES ('s', 'n', 'again')`)
			return nil
		}), ErrRefused)
		same(t, "notes", f.count("notes"), 0)
		must(t, f.Check(f.ctx))
	})
}

func TestAWriteThatPanicsIsUndoneAndBlocksNoOther(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		func() {
			defer func() { same(t, "panic", recover(), "bug") }()
			_ = f.Write(f.ctx, func(tx *Tx) error {
				_ = tx.SetNote("s", "undone", "v")
				panic("bug")
			})
		}()
		f.do(func(tx *Tx) error { return tx.SetNote("s", "kept", "v") })
		same(t, "notes", got(all(f.Reader, cell[string], `SELECT name FROM notes`)), []string{"kept"})
	})
}

func TestAReaderThatWasInterruptedCanStillRead(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		ctx, cancel := context.WithCancel(f.ctx)
		cancel()
		_, err := f.Read(ctx).Backlog()
		must(t, err)
	})
}

func TestANewerStoreIsRefusedUntouched(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.receive("chat", "m")
		f.sql(`INSERT INTO `+versionTable+` (version_id, is_applied) VALUES (99, $1)`, true)
		state := func() string {
			if f.place.url != "" {
				return got(value[string](f.Reader, `SELECT (SELECT string_agg(xmin || i::text, '') FROM inbox i) || (SELECT string_agg(v::text, '') FROM `+versionTable+` v)`))
			}
			f.close()
			return string(got(os.ReadFile(f.place.file)))
		}
		before := state()
		_, opening := f.place.try(t)
		_, inspecting := f.place.inspect(t)
		for _, err := range []error{opening, inspecting} {
			if err == nil || !strings.Contains(err.Error(), "format 99, from a newer gateway") {
				t.Errorf("got %v", err)
			}
		}
		if state() != before {
			t.Error("the store has changed")
		}
	})
}

func (p place) inspect(t *testing.T) (Inspection, error) {
	if p.url != "" {
		return InspectURL(t.Context(), p.url)
	}
	return InspectFile(t.Context(), p.file)
}

func TestInspectionSeesAStoreInUse(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.do(func(tx *Tx) error { return tx.SavePairing(routing.Pairing{Channel: "c", User: "u"}) })
		if found := got(f.place.inspect(t)); found.Format != found.Latest || len(found.Pairings) != 1 {
			t.Errorf("got %+v", found)
		}
	})
}

func TestAnyTextCanBeStored(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		var long strings.Builder // random, so that it cannot be compressed to fit an index
		for range 1000 {
			long.WriteString(rand.Text())
		}
		texts := []string{"a\x00b", "a\xffb", "a\xfeb", "a\xed\xa0\x80", "'; --\n\\", long.String(), long.String() + "x"}
		for _, text := range texts {
			place := Place{"c", text, text, "agent"}
			f.do(func(tx *Tx) error {
				turn, err := enqueue(tx, text, text, time.Now())
				_, entering := tx.Enter(place, time.Now())
				return errors.Join(err, entering, tx.Summarise(turn.Conversation, turn.ID, text), tx.SetNote("s", text, text),
					tx.AddDelivery(Delivery{Channel: "c", Chat: text, Body: text}),
					tx.Audit(AuditEntry{Actor: text}, json.RawMessage("\"\xff\"")))
			})
			same(t, "body", got(f.NextDelivery("c", text)).Body, storable(text))
			same(t, "note", got(f.Note("s", text)), storable(text))
			same(t, "open turns", len(got(f.OpenTurnsInChat("c", text))), 1)
			_, err := f.Request(text)
			fails(t, err, ErrNotFound)
			fails(t, f.Write(f.ctx, func(tx *Tx) error {
				_, err := enqueue(tx, text, text, time.Now())
				return err
			}), ErrDuplicate)
		}
		same(t, "audit head", got(f.VerifyAudit()).HeadSeq, int64(len(texts)))
	})
}

func TestStorableTextIsValidAndOtherwiseUnchanged(t *testing.T) {
	property := rapid.Custom(func(t *rapid.T) string {
		return string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text")
	})
	for seed := range 500 {
		text := property.Example(seed)
		clean, wasClean := storable(text), utf8.ValidString(text) && !strings.Contains(text, "\x00")
		if !utf8.ValidString(clean) || strings.Contains(clean, "\x00") || (clean == text) != wasClean || indexable(indexable(text)) != indexable(text) {
			t.Fatalf("%q became %q", text, clean)
		}
	}
}

func TestWatchersHearOfCommitsOnAnyReplica(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		w := f.replica().Watch(Outgoing("c"))
		defer w.Close()
		for { // until it is listening, a replica can only say that anything may have changed
			w.Take()
			_ = f.Write(f.ctx, func(tx *Tx) error {
				return errors.Join(tx.AddDelivery(Delivery{Channel: "c", Chat: "undone"}), errors.New("refused"))
			})
			f.do(func(tx *Tx) error { return tx.AddDelivery(Delivery{Channel: "c", Chat: "two\nlines"}) })
			await(f, "a signal", w.C)
			if keys, _ := w.Take(); len(keys) > 0 {
				same(t, "keys", keys, []string{"two\nlines"})
				return
			}
		}
	})
}

func TestThePartsOfAMessageAreDeliveredTogetherAndInOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		const messages, parts = 20, 4
		sender, sent := f.replica(), make(chan string, messages*parts)
		ctx, stop := context.WithCancel(f.ctx)
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			sender.Deliver(ctx, "c", func(d Delivery) error {
				sent <- d.Body
				return sender.Write(f.ctx, func(tx *Tx) error { return tx.RemoveDelivery(d.ID) })
			})
		}()
		together(t, messages, nil, func(i int) error {
			return f.Write(f.ctx, func(tx *Tx) (err error) {
				for part := range parts {
					err = errors.Join(err, tx.AddDelivery(Delivery{Channel: "c", Chat: "x", Body: fmt.Sprint(i, " ", part)}))
				}
				return err
			})
		})
		for range messages {
			message, _ := strings.CutSuffix(await(f, "a first part", sent), " 0")
			for part := 1; part < parts; part++ {
				same(t, "next part", await(f, "a part", sent), fmt.Sprint(message, " ", part))
			}
		}
		stop()
		<-stopped
		same(t, "left", f.count("outbox")+len(sent), 0)
	})
}

func TestABacklogIsDeliveredToABoundedNumberOfChatsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := got(OpenFile(t.Context(), filepath.Join(t.TempDir(), "gateway.db")))
		defer s.Close()
		must(t, s.Write(t.Context(), func(tx *Tx) (err error) {
			for chat := range maxChats + 10 {
				err = errors.Join(err, tx.AddDelivery(Delivery{Channel: "c", Chat: fmt.Sprint(chat)}))
			}
			return err
		}))
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var begun atomic.Int64
		platformIsBack := make(chan struct{})
		go s.Deliver(ctx, "c", func(d Delivery) error {
			begun.Add(1)
			<-platformIsBack
			return s.Write(ctx, func(tx *Tx) error { return tx.RemoveDelivery(d.ID) })
		})
		synctest.Wait()
		same(t, "sends during the outage", begun.Load(), maxChats)
		close(platformIsBack)
		synctest.Wait()
		same(t, "sends, and what is left", []int{int(begun.Load()), got(s.Read(ctx).Backlog()).Outgoing}, []int{maxChats + 10, 0})
	})
}

func TestAChannelHasOneOwnerAndACodeIsUsedOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		together(t, 10, nil, func(i int) error {
			return f.Write(f.ctx, func(tx *Tx) error {
				return tx.SavePairing(routing.Pairing{Channel: "c", User: fmt.Sprint(i), Owner: true})
			})
		})
		same(t, "owners", len(got(f.Paired("c", "stranger"))), 1)

		p := routing.Pairing{Channel: "d", User: "u", Code: "CODE", Created: time.Now()}
		f.do(func(tx *Tx) error { return tx.SavePairing(p) })
		same(t, "uses of the code", together(t, 10, ErrNotFound, func(int) error {
			return f.Write(f.ctx, func(tx *Tx) error {
				_ = tx.RemoveCodes(p.Created.Add(-time.Minute))
				if list, _ := tx.Pairings("d"); len(list) == 0 || list[0].Code == "" {
					return ErrNotFound
				}
				return tx.SavePairing(routing.Pairing{Channel: "d", User: "u"})
			})
		}), 1)
	})
}

func TestGrantsEndAndAreRevokedOnlyWithinReach(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		now := time.Now()
		g := approval.Grant{Channel: "c", User: "u", Created: now, Expires: now.Add(time.Hour)}
		f.do(func(tx *Tx) error { return tx.AddGrant(&g) })
		same(t, "grants", []int{len(got(f.Grants("", "", now))), len(got(f.Grants("c", "v", now))), len(got(f.Grants("c", "u", g.Expires)))}, []int{1, 0, 0})
		revoke := func(user string) error {
			return f.Write(f.ctx, func(tx *Tx) error {
				_, err := tx.RemoveGrant(g.ID, "c", user)
				return err
			})
		}
		fails(t, revoke("v"), ErrNotFound)
		must(t, revoke("u"))
		same(t, "grants left", f.count("grants"), 0)
	})
}

func TestPruningKeepsOpenWorkAndTheKeysOfRecentMessages(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		const day = 24 * time.Hour
		owner, now := f.owner(), time.Now()
		waiting, pending := f.ask(owner, approval.Pending, "")
		done, finished := f.ask(owner, approval.Finished, "")
		must(t, f.save(done, Done))
		f.do(func(tx *Tx) (err error) {
			for i := range 600 { // more than one step takes
				err = errors.Join(err, tx.Accept(&Turn{Channel: "c", Key: fmt.Sprint(i), State: Done, Received: now, Message: "secret"}))
			}
			return err
		})
		left := func() []int {
			return []int{f.count("inbox"), f.count("inbox WHERE message <> ''"), f.count("conversations")}
		}

		must(t, f.Prune(f.ctx, now, day))
		same(t, "at once", left(), []int{602, 602, 2})
		must(t, f.Prune(f.ctx, now.Add(2*day), day))
		same(t, "past the retention", left(), []int{602, 1, 1})
		_, err := f.Request(finished.ID)
		fails(t, err, ErrNotFound)
		must(t, f.Prune(f.ctx, now.Add(9*day), day))
		same(t, "past any redelivery", left(), []int{1, 1, 1})
		same(t, "open turn", f.turn(waiting.ID).State, Waiting)
		same(t, "its request", got(f.Request(pending.ID)).State, approval.Pending)
	})
}
