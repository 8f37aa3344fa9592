package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"gateway/config"
	"gateway/internal/hook"
	"gateway/internal/store"
	"gateway/internal/telemetry/metrics"
)

const (
	hooksPath = "/hooks/"
	// A hook takes hookBurst events at once, and then hookRate a second.
	hookBurst, hookRate = 1200, 20
)

// Events stores what comes to hooks, as [inbox.Inbox] does.
type Events interface {
	Event(ctx context.Context, h *config.Hook, e hook.Event) error
}

// hookTraffic is what is remembered of one hook's senders.
type hookTraffic struct {
	events   *rate.Limiter
	refusals rate.Sometimes // so that a stranger cannot fill the log
}

// hookTraffics has a *hookTraffic for each path that a config has had.
type hookTraffics struct{ byPath sync.Map }

func (t *hookTraffics) of(path string) *hookTraffic {
	traffic, _ := t.byPath.LoadOrStore(path, &hookTraffic{rate.NewLimiter(hookRate, hookBurst), rate.Sometimes{Interval: 10 * time.Second}})
	return traffic.(*hookTraffic)
}

// hookAnswer is what a hook's sender is told.
type hookAnswer struct {
	OK           bool   `json:"ok"`
	Skipped      string `json:"skipped,omitempty"`
	Deduplicated bool   `json:"deduplicated,omitempty"`
}

var (
	errNoHook       = failure(http.StatusNotFound, "there is no such hook, or it is off; `gateway lint` says why one is off")
	errHookTooLarge = failure(http.StatusRequestEntityTooLarge, "the body is over the limit of %d MiB", hook.MaxBody>>20)
	errHookFlood    = &Error{Status: http.StatusTooManyRequests, Message: "this hook is getting too many events; send this one again later", RetryAfter: 1}
)

// hook takes one event. The hook's own token or signature lets it in, and no other does.
func (a api) hook(w http.ResponseWriter, r *http.Request) error {
	h := a.Daemon.Config().Hook(strings.TrimSuffix(r.PathValue("path"), "/"))
	if h == nil {
		return errNoHook
	}
	traffic, outcome := a.hookTraffic.of(h.Path), "refused"
	defer func() { metrics.HookEvent(h.Path, outcome) }()
	e, err := a.readEvent(w, r, h, traffic)
	if errors.Is(err, hook.ErrSkipped) {
		outcome = "skipped"
		return writeJSON(w, http.StatusOK, hookAnswer{OK: true, Skipped: "event"})
	} else if err != nil {
		traffic.refusals.Do(func() {
			a.Log.Warn("an event is refused", zap.String("hook", h.Path), zap.String("from", r.RemoteAddr), zap.Error(err))
		})
		return err
	}
	switch err := a.Events.Event(r.Context(), h, e); {
	case errors.Is(err, store.ErrDuplicate):
		outcome = "repeat"
		return writeJSON(w, http.StatusOK, hookAnswer{OK: true, Deduplicated: true})
	case err != nil: // the database's own words are not for the sender
		outcome = "failed"
		traffic.refusals.Do(func() { a.Log.Error("an event could not be stored", zap.String("hook", h.Path), zap.Error(err)) })
		return failure(http.StatusServiceUnavailable, "the event could not be stored; send it again")
	}
	outcome = "stored"
	return writeJSON(w, http.StatusAccepted, hookAnswer{OK: true})
}

func (a api) readEvent(w http.ResponseWriter, r *http.Request, h *config.Hook, traffic *hookTraffic) (hook.Event, error) {
	// Wrong tokens lock nobody out: behind a proxy, a stranger could then keep all alerts away.
	if token, ok := bearer(r); !h.Auth.Empty() && (!ok || !same(token, h.Auth.Reveal())) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		return hook.Event{}, failure(http.StatusUnauthorized, "this needs the hook's own token: send its `auth` as `Authorization: Bearer TOKEN`")
	}
	if r.ContentLength > hook.MaxBody {
		return hook.Event{}, errHookTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, hook.MaxBody+1))
	switch {
	case len(body) > hook.MaxBody:
		return hook.Event{}, errHookTooLarge
	case err != nil:
		return hook.Event{}, failure(http.StatusBadRequest, "the body was cut short")
	case !hook.Signed(h, r.Header, body):
		return hook.Event{}, failure(http.StatusUnauthorized, "the signature in %s is missing, or is not that of this body", h.SignatureHeader)
	case !traffic.events.Allow():
		return hook.Event{}, errHookFlood
	}
	e, err := hook.Read(h, r.Header, body, a.Mask.Mask)
	if err != nil && !errors.Is(err, hook.ErrSkipped) {
		err = failure(http.StatusBadRequest, "%v", err)
	}
	return e, err
}
