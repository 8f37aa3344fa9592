package discord

import (
	"context"
	"fmt"
	"iter"
	"net/http"

	"github.com/bwmarrin/discordgo"

	"gateway/channels"
	"gateway/channels/internal/fault"
)

const threadPage = 100

// ThreadRoot implements [channels.ThreadReader]. A thread has the id of its
// root, which lies in the parent channel or, for a forum post, in the thread.
func (a *Adapter) ThreadRoot(ctx context.Context, m channels.Message) (channels.Quote, error) {
	if m.Parent == "" || m.ID == m.Chat {
		return channels.Quote{}, nil
	}
	where, _ := a.chats.Get(m.Chat, forever)
	for _, chat := range []string{m.Parent, m.Chat} {
		root, err := get[message](ctx, a, discordgo.EndpointChannelMessage(chat, m.Chat))
		if !channels.IsFinal(err) || unauthorized(err) {
			q := reader{a, where.Guild}.quote(&root)
			q.Own = root.Author.ID == m.Sender.ID && root.quotesNothing()
			return q, err
		}
	}
	return channels.Quote{}, nil // it has none, or one that the bot may not read
}

// ThreadReplies implements [channels.ThreadReader].
func (a *Adapter) ThreadReplies(ctx context.Context, m channels.Message, after string) iter.Seq2[channels.Reply, error] {
	return func(yield func(channels.Reply, error) bool) {
		if m.Parent == "" || ordinal(m.ID) == 0 {
			return
		}
		bot, err := a.account(ctx)
		if err != nil {
			yield(channels.Reply{}, err)
			return
		}
		where, _ := a.chats.Get(m.Chat, forever)
		for before, oldest := m.ID, max(ordinal(after), ordinal(m.Chat)); ; {
			page, err := get[[]message](ctx, a, fmt.Sprintf("%s?limit=%d&before=%s", discordgo.EndpointChannelMessages(m.Chat), threadPage, before))
			if err != nil {
				yield(channels.Reply{}, err)
				return
			}
			for _, earlier := range page {
				if before = earlier.ID; ordinal(earlier.ID) <= oldest {
					return
				}
				notice := earlier.Type != discordgo.MessageTypeDefault && earlier.Type != discordgo.MessageTypeReply
				if !notice && !yield(reader{a, where.Guild}.reply(&earlier, bot.ID), nil) {
					return
				}
			}
			if len(page) < threadPage {
				return
			}
		}
	}
}

func (r reader) reply(m *message, bot string) channels.Reply {
	reply := channels.Reply{ID: m.ID, Sender: sender(m.Author), Ours: m.Author.ID == bot, Quote: r.quote(m)}
	reply.Sender.Bot, reply.Own = !m.fromPerson(), m.quotesNothing()
	return reply
}

func (m *message) quotesNothing() bool { return len(m.Forwards) == 0 && len(m.Embeds) == 0 }

// account returns the bot's own, also on a replica that holds no session.
func (a *Adapter) account(ctx context.Context) (discordgo.User, error) {
	if bot := a.bot.Load(); bot != nil {
		return *bot, nil
	}
	return get[discordgo.User](ctx, a, discordgo.EndpointUser("@me"))
}

const maxThreadName = 100

// OpenThread implements [channels.Threader]. A thread is a chat of its own, with the id of the message that it hangs under.
func (a *Adapter) OpenThread(ctx context.Context, under channels.Posted, title string) (channels.Address, error) {
	thread := struct {
		Name string `json:"name"`
	}{channels.Cut(title, maxThreadName)}
	err := a.call(ctx, http.MethodPost, discordgo.EndpointChannelMessageThread(under.Chat, under.ID), thread, nil)
	if err != nil && !refused(err, discordgo.ErrCodeThreadAlreadyCreatedForThisMessage) {
		return channels.Address{}, fault.WithRemedy(err, "post to a text channel, and give the bot Create Public Threads there")
	}
	return channels.Address{Chat: under.ID}, nil
}
