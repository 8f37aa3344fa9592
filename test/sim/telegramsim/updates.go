package telegramsim

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	firstUpdate = 70
	maxBatch    = 100
	maxPollWait = 50 * time.Second
)

type queue struct {
	updates   []json.RawMessage // every one, from firstUpdate on
	confirmed int               // how many of them
	again     []repeat
	polls     int  // only the newest is served
	greeted   bool // getMe was called, so the next poll is a new connection
}

// repeat is an update that is delivered again, whatever the offset.
type repeat struct {
	id   int64
	sent bool
}

// Push queues an update of any kind, such as "message", and returns its id.
// The body is whatever encodes to the right JSON.
func (s *Server) Push(kind string, body any) (id string) {
	data, err := json.Marshal(body)
	if err != nil {
		panic("telegramsim: " + err.Error())
	}
	s.Update(func() {
		id = decimal(firstUpdate + int64(len(s.updates)))
		s.updates = append(s.updates, fmt.Appendf(nil, `{"update_id":%s,%q:%s}`, id, kind, data))
	})
	return id
}

// Redeliver implements [sim.Platform].
func (s *Server) Redeliver(id string) {
	s.SetAcked(id, false)
	s.Update(func() { s.again = append(s.again, repeat{id: number(id)}) })
}

func (s *Server) getUpdates(r request) (any, *failure) {
	if s.TakeHang() {
		<-r.ctx.Done()
		return nil, serverError()
	}
	var poll int
	var webhook, greeted bool
	var acked []int64
	s.Update(func() {
		if webhook = s.webhook != ""; !webhook {
			s.polls++
			poll, acked = s.polls, s.confirm(number(r.get("offset")))
			greeted, s.greeted = s.greeted || poll == 1, false
		}
	})
	if webhook {
		return nil, refuse(http.StatusConflict, "can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first")
	}
	for _, id := range acked {
		s.SetAcked(decimal(id), true)
	}
	if greeted {
		s.RecordConnection()
	}

	ctx, cancel := context.WithTimeout(r.ctx, min(time.Duration(number(r.get("timeout")))*time.Second, maxPollWait))
	defer cancel()
	limit := min(max(int(cmp.Or(number(r.get("limit")), maxBatch)), 1), maxBatch)
	batch, ousted := []json.RawMessage{}, false
	_ = s.Until(ctx, func() bool { // running out of time is an empty batch
		if ousted = s.polls != poll; !ousted {
			batch = s.appendWaiting(batch, limit)
		}
		return ousted || len(batch) > 0
	})
	if ousted {
		return nil, refuse(http.StatusConflict, "terminated by other getUpdates request; make sure that only one bot instance is running")
	}
	return batch, nil
}

// confirm forgets the updates below offset, and returns their ids.
func (q *queue) confirm(offset int64) (ids []int64) {
	for ; q.confirmed < len(q.updates) && firstUpdate+int64(q.confirmed) < offset; q.confirmed++ {
		ids = append(ids, firstUpdate+int64(q.confirmed))
	}
	q.again = slices.DeleteFunc(q.again, func(r repeat) bool {
		done := r.sent && r.id < offset
		if done {
			ids = append(ids, r.id)
		}
		return done
	})
	return ids
}

func (q *queue) appendWaiting(batch []json.RawMessage, limit int) []json.RawMessage {
	slices.SortFunc(q.again, func(a, b repeat) int { return cmp.Compare(a.id, b.id) })
	for i := range q.again[:min(len(q.again), limit)] {
		q.again[i].sent = true
		// One that is not confirmed is still in the queue, and must keep its place.
		if index := int(q.again[i].id - firstUpdate); index < q.confirmed {
			batch = append(batch, q.updates[index])
		}
	}
	waiting := q.updates[q.confirmed:]
	return append(batch, waiting[:min(len(waiting), limit-len(batch))]...)
}
