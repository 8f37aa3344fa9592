package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"gateway/internal/store"
)

const (
	// The operator and each person have their own number of streams, so that nobody can use up another's.
	maxStreams       = 128
	maxPersonStreams = 8
	// streamLife has a browser reconnect, and so show its login again.
	streamLife = 5 * time.Minute
	heartbeat  = 3 * time.Second
	// eventGap lets a burst of changes cost a page one refresh.
	eventGap = 100 * time.Millisecond
)

// streams counts who has how many open. The zero value is ready.
type streams struct {
	mu   sync.Mutex
	open map[[2]string]int // by channel and user
}

// enter counts one more, or says why not.
func (s *streams) enter(c caller) (leave func(), err error) {
	who, limit := [2]string{c.channel(), c.who.ID}, maxStreams
	if c.is(person) {
		limit = maxPersonStreams
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[who] >= limit {
		return nil, failure(http.StatusServiceUnavailable, "%d pages are open already", limit)
	}
	if s.open == nil {
		s.open = map[[2]string]int{}
	}
	s.open[who]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.open[who]--; s.open[who] == 0 {
			delete(s.open, who)
		}
	}, nil
}

// events tells a page when to fetch itself again, until serving or the caller's login ends.
// It carries no data, and a person hears only of changes to what they see.
func (p pages) events(serving context.Context) handler {
	var open streams
	return func(w http.ResponseWriter, r *http.Request) error {
		c := callerOf(r)
		leave, err := open.enter(c)
		if err != nil {
			return err
		}
		defer leave()
		requests, chat := p.Store.Watch(store.RequestChanged), p.Store.Watch(store.ConsoleChanged)
		defer requests.Close()
		defer chat.Close()
		chatChanged := chat.C
		if c.is(person) {
			chatChanged = nil
		}
		ticks := time.NewTicker(heartbeat)
		defer ticks.Stop()
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Accel-Buffering", "no")
		for {
			event := "change"
			select {
			case <-requests.C:
				if !p.concerns(r, requests) {
					continue
				}
			case <-chatChanged:
			case <-ticks.C:
				event = "tick"
			case <-r.Context().Done():
				return nil
			case <-serving.Done():
				return nil
			}
			if c.is(person) {
				if c, err = p.identify(r); err != nil {
					return nil // the page asks again, and is told why
				}
				r = withCaller(r, c)
			}
			if !sendEvent(w, event) {
				return nil
			}
			time.Sleep(eventGap)
		}
	}
}

// concerns reports whether the caller sees any of the requests that have changed.
func (p pages) concerns(r *http.Request, changes *store.Watcher) bool {
	ids, everything := changes.Take()
	return everything || !callerOf(r).is(person) || slices.ContainsFunc(ids, func(id string) bool {
		_, err := p.visibleRequest(r, id)
		return err == nil
	})
}

func sendEvent(w http.ResponseWriter, name string) (sent bool) {
	extend(w, requestTimeout)
	_, err := fmt.Fprintf(w, "retry: 500\nevent: %s\ndata: .\n\n", name)
	return err == nil && http.NewResponseController(w).Flush() == nil
}
