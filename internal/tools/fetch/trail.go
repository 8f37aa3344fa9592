package fetch

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
)

// Trail collects the URLs that one call of a tool has requested, redirects included.
type Trail struct {
	mu               sync.Mutex
	fetched, refused []string
}

type trailKey struct{}

// WithTrail returns a context whose requests are noted in the trail.
func WithTrail(ctx context.Context) (context.Context, *Trail) {
	t := &Trail{}
	return context.WithValue(ctx, trailKey{}, t), t
}

// URLs returns those that the guard let through, whatever came of them, and those that it refused.
func (t *Trail) URLs() (fetched, refused []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.fetched), slices.Clone(t.refused)
}

// trailed is a transport that notes each request in its context's trail.
type trailed struct{ http.RoundTripper }

func (rt trailed) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := rt.RoundTripper.RoundTrip(r)
	if t, ok := r.Context().Value(trailKey{}).(*Trail); ok {
		t.mu.Lock()
		defer t.mu.Unlock()
		if errors.Is(err, errBlocked) {
			t.refused = append(t.refused, r.URL.Redacted())
		} else {
			t.fetched = append(t.fetched, r.URL.Redacted())
		}
	}
	return response, err
}
