package slack

import (
	"context"
	"sync"
	"time"
)

// twinsHeadStart is how long a mention waits for its twin before Slack is asked as well.
const twinsHeadStart = 20 * time.Millisecond

// twin is the message event that goes with an app_mention. Either may come first, and the app_mention may lack the files.
type twin struct {
	once    sync.Once
	arrived chan struct{}
	body    body
}

// twinOf notes e, and returns the twin that it needs, or nil. Only the socket's goroutine calls it.
func (l *listener) twinOf(e event) *twin {
	if e.Type == "message" && (e.ChannelType == "im" || !readText(e.Text, l.bot.UserID).mentionsBot) {
		return nil
	}
	t, ok := l.twins.Get(e.key(), time.Hour)
	if !ok {
		t = &twin{arrived: make(chan struct{})}
		l.twins.Put(e.key(), t, time.Now())
	}
	if e.Type == "message" {
		t.settle(e.body)
	} else if len(e.Files) == 0 {
		return t
	}
	return nil
}

func (t *twin) settle(b body) {
	t.once.Do(func() {
		t.body = body{Files: b.Files, Attachments: b.Attachments}
		close(t.arrived)
	})
}

// complete gives a mention its files, from its twin or from history, whichever has them first.
// An app that takes no message events never gets the twin.
func (l *listener) complete(ctx context.Context, e *event, t *twin) {
	ctx, cancel := context.WithTimeout(ctx, lookupWithin)
	defer cancel()
	chat, ts := e.Channel, e.TS
	ask := time.AfterFunc(twinsHeadStart, func() {
		if found, _ := l.message(ctx, chat, ts); found.TS != "" { // the twin may still come
			t.settle(found.body)
		}
	})
	defer ask.Stop()
	select {
	case <-ctx.Done():
	case <-t.arrived:
		if e.Files = t.body.Files; len(e.Attachments) == 0 {
			e.Attachments = t.body.Attachments
		}
	}
}
