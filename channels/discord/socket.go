package discord

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"gateway/channels"
	"gateway/channels/internal/fault"
	"gateway/config"
)

const (
	// openWithin also ends the library's deadlock on a reconnect request during Open.
	openWithin = 15 * time.Second
	// A resumed socket that closes sooner than this counts as a failure.
	settledAfter = 10 * time.Second
	maxResumes   = 3
	firstPause   = 500 * time.Millisecond
	longestPause = time.Minute
)

// socket is what one run leaves for the next. Only Run touches it.
type socket struct {
	session        *discordgo.Session // nil when there is none to resume
	failures       int                // in a row
	contentRefused bool
	openWithin     time.Duration
}

// stayConnected replaces a socket that had been working, as Discord often
// asks, and returns when that fails.
func (l *listener) stayConnected(ctx context.Context) error {
	s := &l.socket
	for {
		resuming, began := s.session != nil, time.Now()
		worked, err := l.connect(ctx)
		switch {
		case ctx.Err() != nil:
			s.session = nil
			return context.Cause(ctx)
		case worked && (!resuming || time.Since(began) > settledAfter):
			s.failures = 0
		default:
			return s.failed(err)
		}
	}
}

// failed decides whether the next attempt resumes, and how long it must wait.
func (s *socket) failed(cause error) error {
	err := fmt.Errorf("discord socket: %w", channels.WithoutURL(cause))
	pause := min(firstPause<<min(s.failures, 10), longestPause)
	if s.failures++; s.failures >= maxResumes {
		s.session = nil
	}
	if known, ok := errors.AsType[*channels.Error](err); ok {
		return &channels.Error{Err: err, RetryAfter: max(pause, known.RetryAfter), Final: unauthorized(err)}
	}
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
		switch code := closed.Code; {
		case code == 4007, code == 4009: // the session is gone
			s.session = nil
		case code == 4014 && !s.contentRefused:
			s.session, s.contentRefused = nil, true
		case code == 4004:
			return &channels.Error{Err: fault.WithRemedy(err, tokenRemedy), Final: true}
		case code >= 4010 && code <= 4014:
			return &channels.Error{Err: err, Final: true}
		}
	}
	return &channels.Error{Err: err, RetryAfter: pause}
}

// connect serves one socket until it closes, and reports whether Discord had accepted it.
func (l *listener) connect(ctx context.Context) (worked bool, err error) {
	session := l.socket.session
	if session == nil {
		session = l.newSession()
		if session.Identify.Intents, err = l.intents(ctx); err != nil {
			return false, err
		}
	}
	lineCtx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	line := newLine(lineCtx, l.quota)
	if address := l.resumeURL.Load(); l.socket.session != nil && address != nil && *address != "" {
		resumeAt(session, *address)
	} else {
		session.Client = l.client(lineCtx, l.calls)
	}
	session.Dialer = &websocket.Dialer{Proxy: config.Proxy, NetDialContext: line.dial}

	slow := time.AfterFunc(l.socket.openWithin, func() { hangUp(errors.New("no session began in time")) })
	defer slow.Stop()
	var accepted atomic.Bool
	defer session.AddHandler(func(_ *discordgo.Session, event *discordgo.Event) {
		l.handle(ctx, event)
		if event.Type != eventReady && event.Type != eventResumed {
			return
		}
		slow.Stop()
		if accepted.Swap(true) { // the library has identified again, unasked
			if err := l.quota.spend(ctx, 1); err != nil {
				hangUp(err)
			}
		}
	})()

	ended := make(chan error, 1)
	go func() {
		if err := session.Open(); err != nil {
			ended <- err
			return
		}
		<-line.closed
		ended <- errClosed
	}()
	select {
	case err = <-ended:
	case <-lineCtx.Done():
	}
	if lineCtx.Err() != nil {
		l.socket.session = nil // the library may hold its lock for a second, or for ever
		return false, context.Cause(lineCtx)
	}
	if accepted.Load() {
		l.socket.session = session
	}
	return accepted.Load(), err
}

var errClosed = errors.New("closed by Discord or the network")

// intents asks for message content only if it is granted, as Discord would
// otherwise refuse the session.
func (l *listener) intents(ctx context.Context) (discordgo.Intent, error) {
	const basic = discordgo.IntentGuilds | discordgo.IntentGuildMessages | discordgo.IntentDirectMessages
	app, err := l.application(ctx)
	if err != nil && (unauthorized(err) || !channels.IsFinal(err)) {
		return 0, err
	}
	if l.socket.contentRefused || err == nil && !app.readsContent() {
		l.log.Info("the Message Content intent is off, so the bot reads only direct messages and mentions; " + contentRemedy)
		return basic, nil
	}
	return basic | discordgo.IntentMessageContent, nil
}

const contentRemedy = "to have it follow threads, turn on Message Content Intent on the application's Bot page"
