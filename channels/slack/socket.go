package slack

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"gateway/channels"
	"gateway/channels/internal/catchup"
	"gateway/channels/internal/lanes"
	"gateway/channels/internal/memo"
	"gateway/config"
)

const (
	maxFrame = 4 << 20
	// ackWithin leaves a second of Slack's three for the network.
	ackWithin = 2 * time.Second
)

// listener is one run of the adapter.
type listener struct {
	*Adapter
	receiver channels.Receiver
	bot      *slack.AuthTestResponse
	socket   *socketmode.Client
	messages *lanes.Lanes[delivery] // by chat
	presses  *lanes.Lanes[action]   // by envelope, so that none waits for another
	bookmark *catchup.Bookmark
	reads    *rate.Limiter // of history
	twins    memo.Cache[*twin]
	// The library replaces a closed socket at once, however often it closes.
	reconnects *rate.Limiter
}

// Run implements [channels.Adapter]. It outlives Slack's routine recycling of
// sockets, and returns when a new one cannot be had.
func (a *Adapter) Run(ctx context.Context, r channels.Receiver) error {
	bot, err := a.identify(ctx)
	if err != nil {
		return err
	}
	dialer := &websocket.Dialer{Proxy: config.Proxy, HandshakeTimeout: 45 * time.Second}
	l := &listener{
		Adapter: a, receiver: r, bot: bot,
		socket:     socketmode.New(a.api, socketmode.OptionReadLimit(maxFrame), socketmode.OptionDialer(dialer)),
		reconnects: rate.NewLimiter(rate.Every(5*time.Second), 5),
		reads:      rate.NewLimiter(rate.Every(readEvery), readBurst),
	}
	if l.bookmark, err = catchup.Load(ctx, r, a.log, l.source()); err != nil {
		return err
	}
	defer l.bookmark.Close(ctx)
	ctx, stop := context.WithCancelCause(ctx)
	l.messages = lanes.New(func(_ string, batch []delivery) { l.receive(ctx, batch) })
	l.presses = lanes.New(func(envelope string, batch []action) { l.press(ctx, envelope, batch[0]) })
	defer l.messages.Close()
	defer l.presses.Close()

	var background sync.WaitGroup
	defer background.Wait()
	defer stop(nil)
	background.Go(func() { stop(classify(openSocket, l.socket.RunContext(ctx))) })
	background.Go(func() { l.bookmark.Run(ctx) })
	background.Go(func() { a.echo.run(ctx, a.log) })
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case event := <-l.socket.Events:
			if err := l.handle(ctx, event); err != nil {
				stop(err)
			}
		}
	}
}

func (l *listener) handle(ctx context.Context, event socketmode.Event) error {
	switch data := event.Data.(type) {
	case *slack.ConnectionErrorEvent:
		// The library would retry for ever, out of the supervisor's sight.
		return classify(openSocket, data.ErrorObj)
	case *socketmode.ConnectedEvent:
		if !l.reconnects.Allow() {
			return errors.New("slack keeps closing the socket")
		}
	case *socketmode.ErrorBadMessage:
		// The library could not decode all of it. What we need may still be there.
		var request socketmode.Request
		if err := json.Unmarshal(data.Message, &request); err != nil {
			l.log.Debug("unreadable frame from Slack", zap.Error(err))
		}
		l.dispatch(ctx, &request)
	default:
		if event.Request != nil {
			l.dispatch(ctx, event.Request)
		}
	}
	return nil
}

func (l *listener) dispatch(ctx context.Context, request *socketmode.Request) {
	switch request.Type {
	case socketmode.RequestTypeHello:
		if request.NumConnections > 1 {
			l.log.Warn("this Slack app has other sockets open, and each event goes to only one; stop any other program that uses its app_token",
				zap.Int("sockets", request.NumConnections))
		}
		l.bookmark.Connected(momentAt(time.Now())) // however quickly this socket came, the last may have been dead for long
		l.receiver.Connected(l.bot.User)
		return
	case socketmode.RequestTypeEventsAPI:
		l.echo.events.Add(1)
		var callback struct{ Event event }
		if decodeLeniently(request.Payload, &callback) == nil && callback.Event.fromPerson(l.bot.UserID) {
			l.bookmark.Heard(callback.Event.Channel, callback.Event.at(), false)
			l.messages.Add(ctx, callback.Event.Channel, delivery{request.EnvelopeID, callback.Event, l.twinOf(callback.Event)})
			return
		}
	case socketmode.RequestTypeInteractive:
		var pressed action
		if l.decode(request, &pressed) && pressed.Type == "block_actions" && len(pressed.Actions) > 0 {
			l.presses.Add(ctx, request.EnvelopeID, pressed)
			return
		}
	}
	l.ack(ctx, request.EnvelopeID)
}

func (l *listener) decode(request *socketmode.Request, into any) bool {
	err := json.Unmarshal(request.Payload, into)
	if err != nil {
		l.log.Debug("skipping a Slack event of another shape", zap.Error(err))
	}
	return err == nil
}

func (l *listener) ack(ctx context.Context, envelope string) {
	if envelope == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, ackWithin)
	defer cancel()
	if err := l.socket.AckCtx(ctx, envelope, nil); err != nil {
		l.log.Debug("event not acknowledged; Slack will send it again", zap.Error(err))
	}
}
