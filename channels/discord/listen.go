package discord

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/internal/catchup"
	"gateway/channels/internal/lanes"
	"gateway/channels/internal/memo"
)

const (
	eventReady   = "READY"
	eventResumed = "RESUMED"
)

type ready struct {
	User      discordgo.User
	ResumeURL string `json:"resume_gateway_url"`
}

// listener is one run of the adapter.
type listener struct {
	*Adapter
	receiver channels.Receiver
	quota    *quota
	bookmark *catchup.Bookmark
	arrivals *lanes.Lanes[arrival] // by chat
	answers  *lanes.Lanes[func()]  // by interaction, so that none waits for another
	noted    memo.Cache[bool]      // by person; see noteDirectChat
	begun    atomic.Bool
}

// Run implements [channels.Adapter]. A later call resumes the same session, if it can.
func (a *Adapter) Run(ctx context.Context, r channels.Receiver) error {
	l := &listener{Adapter: a, receiver: r, quota: &quota{store: r}}
	var err error
	if l.bookmark, err = catchup.Load(ctx, r, a.log, l.source()); err != nil {
		return err
	}
	defer l.bookmark.Close(ctx)
	ctx, stop := context.WithCancel(ctx)
	l.arrivals = lanes.New(func(chat string, batch []arrival) { l.receive(ctx, chat, batch) })
	l.answers = lanes.New(func(_ string, repeats []func()) { repeats[0]() })
	defer l.arrivals.Close()
	defer l.answers.Close()

	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() { l.bookmark.Run(ctx) })
	return l.stayConnected(ctx)
}

// handle only notes and queues, since the library reads nothing more until it returns.
func (l *listener) handle(ctx context.Context, event *discordgo.Event) {
	// A new session skips what came before it. A resumed one skips what the last run had queued.
	if !l.begun.Swap(true) && event.Type != eventReady {
		l.bookmark.Connected(catchup.Open)
	}
	var err error
	switch event.Type {
	case eventReady:
		err = with(event, func(ready ready) {
			l.resumeURL.Store(&ready.ResumeURL)
			l.bot.Store(&ready.User)
			l.bookmark.Connected(catchup.Open)
			l.receiver.Connected(ready.User.Username)
		})
	case eventResumed:
		l.receiver.Connected(l.self().Username)
	case "GUILD_CREATE":
		err = with(event, func(g guild) {
			l.learnGuild(g)
			l.searchGuild(g)
		})
	case "CHANNEL_CREATE", "CHANNEL_UPDATE", "THREAD_CREATE", "THREAD_UPDATE":
		err = with(event, func(c chat) {
			l.chats.Put(c.ID, c, time.Now())
			if event.Type == "CHANNEL_UPDATE" && c.holdsMessages() {
				// The change may have let the bot in, and what came before was not written to it.
				l.bookmark.Found(c.ID, ordinal(c.LastMessage), ordinal(c.LastMessage))
			}
		})
	case "MESSAGE_CREATE":
		err = with(event, func(m *message) { l.hear(ctx, m) })
	case "INTERACTION_CREATE":
		err = with(event, func(i *interaction) { l.interact(ctx, i) })
	}
	if err != nil {
		l.log.Warn("unreadable event from Discord", zap.String("event", event.Type), zap.Error(err))
	}
}

func with[T any](event *discordgo.Event, use func(T)) error {
	var data T
	if err := json.Unmarshal(event.RawData, &data); err != nil || string(event.RawData) == "null" {
		return err
	}
	use(data)
	return nil
}

func (a *Adapter) self() discordgo.User {
	if bot := a.bot.Load(); bot != nil {
		return *bot
	}
	return discordgo.User{}
}
