package discord

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"gateway/channels"
)

const (
	maxSearched = 100
	// Discord may block a bot that opens many direct chats quickly.
	openEvery = 10 * time.Second
	openBurst = 5
)

// searchDirectChats asks after each admitted person, since Discord lists no direct chats for a bot.
// Opening a chat is slow, so the people whose chats are known do not queue behind those whose chats are not.
func (l *listener) searchDirectChats(ctx context.Context, reads, opens *rate.Limiter) error {
	people, err := l.searchedPeople(ctx)
	if err != nil {
		return err
	}
	var known, unknown []string
	for _, person := range people {
		switch id, err := l.directChatID(ctx, person); {
		case err != nil:
			return err
		case id == "":
			unknown = append(unknown, person)
		default:
			known = append(known, person)
		}
	}
	var wg sync.WaitGroup
	for _, queue := range [][]string{known, unknown} {
		wg.Go(func() { l.searchInTurn(ctx, queue, reads, opens) })
	}
	wg.Wait()
	return ctx.Err()
}

// searchedPeople returns those whose direct chats are searched after a gap.
func (l *listener) searchedPeople(ctx context.Context) ([]string, error) {
	roster, ok := l.receiver.(channels.Roster)
	if !ok {
		return nil, nil
	}
	people, err := roster.Admitted(ctx)
	people = slices.DeleteFunc(people, func(id string) bool { return ordinal(id) == 0 })
	return people[:min(len(people), maxSearched)], err
}

// searchInTurn returns once each person's chat is found or proves hopeless, or when ctx ends.
func (l *listener) searchInTurn(ctx context.Context, people []string, reads, opens *rate.Limiter) {
	for _, person := range people {
		find := func() error { return l.findDirectChat(ctx, person, reads, opens) }
		_ = channels.NewBackoff().Retry(ctx, find, func(err error, _ time.Duration) bool { // each failure is logged here
			if channels.IsHopeless(err) {
				l.log.Debug("no direct chat to search", zap.String("user", person), zap.Error(err))
				return false
			}
			l.log.Warn("direct chats not searched for missed messages yet", zap.Error(err))
			return true
		})
		if ctx.Err() != nil {
			return
		}
	}
}

// findDirectChat tells the bookmark of a person's direct chat, asking Discord only for what is not known.
func (l *listener) findDirectChat(ctx context.Context, person string, reads, opens *rate.Limiter) error {
	id, err := l.directChatID(ctx, person)
	if err != nil {
		return err
	}
	var dm chat
	switch {
	case id == "":
		if err = opens.Wait(ctx); err == nil {
			dm, err = l.openDM(ctx, person)
		}
	case l.bookmark.Knows(id):
		l.dms.Put(person, id, time.Now())
		return l.saveDirectChat(ctx, person, id)
	default:
		if err = reads.Wait(ctx); err == nil {
			dm, err = get[chat](ctx, l.Adapter, discordgo.EndpointChannel(id))
		}
	}
	if err != nil {
		return err
	}
	l.dms.Put(person, dm.ID, time.Now())
	l.chats.Put(dm.ID, dm, time.Now())
	l.bookmark.Found(dm.ID, ordinal(dm.LastMessage), 0)
	return l.saveDirectChat(ctx, person, dm.ID)
}

// noteDirectChat saves the chat in which a person has written, so that no search has to open it.
// It saves nothing for strangers, and looks at each person only now and then.
func (l *listener) noteDirectChat(ctx context.Context, person, id string) {
	_, err := l.noted.Load(ctx, person, unknownAge, func(ctx context.Context, _ string) (bool, error) {
		people, err := l.searchedPeople(ctx)
		if err != nil || !slices.Contains(people, person) {
			return false, err
		}
		return true, l.saveDirectChat(ctx, person, id)
	})
	if err != nil && ctx.Err() == nil {
		l.log.Warn("cannot save the id of a direct chat", zap.String("user", person), zap.Error(err))
	}
}

// directChatID returns the id of a person's direct chat, or "" if only opening it would tell.
func (l *listener) directChatID(ctx context.Context, person string) (string, error) {
	heard, _ := l.dms.Get(person, forever)
	saved, err := l.receiver.Recall(ctx, l.directChatKey(person))
	return cmp.Or(heard, saved), err
}

func (l *listener) saveDirectChat(ctx context.Context, person, id string) error {
	key := l.directChatKey(person)
	if saved, err := l.receiver.Recall(ctx, key); err != nil || saved == id {
		return err
	}
	return l.receiver.Remember(ctx, key, id)
}

// directChatKey names the bot too, since another bot has other chats.
func (l *listener) directChatKey(person string) string { return "dm " + l.self().ID + " " + person }
