package discord

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"gateway/channels"
	"gateway/channels/internal/memo"
)

// longestHold is how long a request waits for its bucket. Past that, its caller is told when to try again.
const longestHold = 5 * time.Second

// buckets follows the rate limits that Discord announces in its headers. It counts
// each 429 against the bot's address, and bans one that has had too many.
type buckets struct {
	names  memo.Cache[string]    // of each route's bucket, which routes may share
	resets memo.Cache[time.Time] // of each bucket that is spent, with its resource
}

// everything is the key of the global limit.
const everything = "*"

var (
	// A bucket is counted apart for each channel, guild or webhook.
	resource = regexp.MustCompile(`/(channels|guilds|webhooks)/\d+`)
	anyID    = regexp.MustCompile(`/\d+`)
)

func routeOf(r *http.Request) string { return r.Method + anyID.ReplaceAllString(r.URL.Path, "/:id") }

func (b *buckets) keyOf(r *http.Request) string {
	route := routeOf(r)
	name, _ := b.names.Get(route, forever)
	return cmp.Or(name, route) + resource.FindString(r.URL.Path)
}

// exempt reports whether r answers an interaction. Each has a limit of its own, and its token in the path.
func exempt(r *http.Request) bool {
	return strings.Contains(r.URL.Path, "/interactions/") || strings.Contains(r.URL.Path, "/webhooks/")
}

// wait returns once r may be sent.
func (b *buckets) wait(ctx context.Context, r *http.Request) error {
	own, _ := b.resets.Get(b.keyOf(r), forever)
	global, _ := b.resets.Get(everything, forever)
	pause := max(time.Until(own), time.Until(global))
	switch {
	case pause <= 0, exempt(r):
		return nil
	case pause > longestHold:
		return &channels.Error{Err: errors.New("the rate limit is used up"), RetryAfter: pause}
	case !channels.Sleep(ctx, pause):
		return context.Cause(ctx)
	}
	return nil
}

// note reads the limits from the answer to r.
func (b *buckets) note(r *http.Request, answer http.Header) {
	if exempt(r) {
		return
	}
	now := time.Now()
	after := func(name string) time.Time {
		seconds, _ := strconv.ParseFloat(answer.Get(name), 64) // absent means at once
		return now.Add(channels.PauseOf(seconds))
	}
	if name := answer.Get("X-RateLimit-Bucket"); name != "" {
		b.names.Put(routeOf(r), name, now)
	}
	if answer.Get("X-RateLimit-Global") == "true" {
		b.resets.Put(everything, after("Retry-After"), now)
	} else if answer.Get("X-RateLimit-Remaining") == "0" {
		b.resets.Put(b.keyOf(r), after("X-RateLimit-Reset-After"), now)
	}
}
