package slack

import (
	"context"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
)

const echoWithin = time.Minute

const eventsRemedy = "switch on Enable Events on the app's Event Subscriptions page, and check its bot events against the manifest"

// echoWatch notices that Slack has switched the app's events off, which it does when too many go unanswered. The
// socket stays open, and no method tells. But while events are on, each of the bot's own posts comes back as one.
type echoWatch struct {
	events atomic.Uint64
	posts  chan uint64 // the count of events before a post
}

func newEchoWatch() *echoWatch { return &echoWatch{posts: make(chan uint64)} }

// posted does nothing while an earlier post is awaited, or no socket is open.
func (w *echoWatch) posted(eventsBefore uint64) {
	select {
	case w.posts <- eventsBefore:
	default:
	}
}

// run warns once for each silence, until ctx ends.
func (w *echoWatch) run(ctx context.Context, log *zap.Logger) {
	for warned := false; ; {
		var before uint64
		select {
		case <-ctx.Done():
			return
		case before = <-w.posts:
		}
		if !channels.Sleep(ctx, echoWithin) {
			return
		}
		silent := w.events.Load() == before
		if silent && !warned {
			log.Warn("Slack sends no events, not even for the bot's own posts; " + eventsRemedy)
		}
		warned = silent
	}
}
