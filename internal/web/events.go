package web

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"gateway/internal/store"
)

const (
	maxStreams = 128
	// streamLife has a browser reconnect, and so show its login again.
	streamLife = 5 * time.Minute
	heartbeat  = 3 * time.Second
	// eventGap lets a burst of changes cost a page one refresh.
	eventGap = 100 * time.Millisecond
)

// events tells a page when to fetch itself again, until serving ends. It carries no data.
func (p pages) events(serving context.Context) handler {
	streams := make(chan struct{}, maxStreams)
	return func(w http.ResponseWriter, r *http.Request) error {
		select {
		case streams <- struct{}{}:
			defer func() { <-streams }()
		default:
			return failure(http.StatusServiceUnavailable, "%d pages are open already", maxStreams)
		}
		requests, chat := p.Store.Watch(store.RequestChanged), p.Store.Watch(store.ConsoleChanged)
		defer requests.Close()
		defer chat.Close()
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Accel-Buffering", "no")
		for {
			event := "change"
			select {
			case <-requests.C:
			case <-chat.C:
			case <-time.After(heartbeat):
				event = "tick"
			case <-r.Context().Done():
				return nil
			case <-serving.Done():
				return nil
			}
			if !sendEvent(w, event) {
				return nil
			}
			time.Sleep(eventGap)
		}
	}
}

func sendEvent(w http.ResponseWriter, name string) (sent bool) {
	extend(w, requestTimeout)
	_, err := fmt.Fprintf(w, "retry: 500\nevent: %s\ndata: .\n\n", name)
	return err == nil && http.NewResponseController(w).Flush() == nil
}
