package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"gateway/approval"
)

// BenchmarkTurn is the store's share of a plain turn: accept, answer and deliver.
func BenchmarkTurn(b *testing.B) {
	for name, newPlace := range kinds {
		b.Run(name, func(b *testing.B) {
			f := newPlace(b).open(b)
			owner := f.owner()
			b.SetParallelism(16)
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for chat := rand.Text(); pb.Next(); {
					t := Turn{Channel: "c", Key: rand.Text(), State: Running, Owner: owner}
					f.do(func(tx *Tx) error {
						t.Conversation = got(tx.Enter(Place{Chat: chat}, time.Now())).ID
						return tx.Accept(&t)
					})
					t.State = Done
					f.do(func(tx *Tx) error {
						return errors.Join(tx.SaveTurn(&t, Tokens{Input: 1}), tx.AddDelivery(Delivery{Channel: "c", Chat: chat}))
					})
					d := got(f.NextDelivery("c", chat))
					f.do(func(tx *Tx) error { return tx.RemoveDelivery(d.ID) })
				}
			})
		})
	}
}

// BenchmarkTurnWithCommand makes the reads and the five commits of a turn that runs one command, one turn at a time.
func BenchmarkTurnWithCommand(b *testing.B) {
	f := kinds["sqlite"](b).open(b)
	owner, text := f.owner(), strings.Repeat("x", 250)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		chat, now := fmt.Sprint(i), time.Now()
		t := Turn{Channel: "c", Key: chat, Sender: chat, State: Running, Owner: owner, Remembered: true, Received: now, Message: text}
		got(f.Paired("c", chat))
		f.do(func(tx *Tx) error {
			t.Conversation = got(tx.Enter(Place{Channel: "c", Chat: chat}, now)).ID
			got(tx.OpenTurns(t.Conversation))
			return tx.Accept(&t)
		})
		got(f.Paired("c", chat))
		got(f.History(t.Conversation, 120))
		got(f.Conversation(t.Conversation))
		got(f.Paired("c", chat))
		got(f.Grants("c", chat, now))

		r := approval.Request{State: approval.Started, Turn: t.ID, Created: now, Why: text}
		f.do(func(tx *Tx) error {
			return errors.Join(tx.SaveTurn(&t, Tokens{Input: 1}), tx.Append(t.ID, 0, text), tx.AddRequest(&r), tx.Audit(AuditEntry{Request: r.ID, Question: text}, text))
		})
		f.do(func(tx *Tx) error {
			r := got(tx.LockRequest(r.ID))
			r.State, r.Result = approval.Finished, &approval.Result{Output: "42"}
			return errors.Join(tx.SaveTurn(&t, Tokens{}), tx.Append(t.ID, 1, text), tx.SaveRequest(&r, approval.Started), tx.Audit(AuditEntry{Request: r.ID, Question: text}, text))
		})
		t.State = Done
		f.do(func(tx *Tx) error {
			return errors.Join(tx.SaveTurn(&t, Tokens{Input: 1}), tx.Append(t.ID, 2, text), tx.AddDelivery(Delivery{Channel: "c", Chat: chat, Body: text}))
		})
		d := got(f.NextDelivery("c", chat))
		f.do(func(tx *Tx) error { return tx.RemoveDelivery(d.ID) })
		_, err := f.NextDelivery("c", chat)
		fails(b, err, ErrNotFound)
	}
}

// BenchmarkOpen opens a store, makes one write and one read, and closes it.
func BenchmarkOpen(b *testing.B) {
	file := kinds["sqlite"](b)
	file.open(b).close()
	for name, open := range map[string]func() (*Store, error){
		"file":   func() (*Store, error) { return file.try(b) },
		"memory": func() (*Store, error) { return OpenMemory(b.Context()) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				s := got(open())
				got(s.Join(b.Context()))
				got(s.Read(b.Context()).Pairings(""))
				must(b, s.Close())
			}
		})
	}
}
