package discord

import (
	"context"
	"net/http"
	"time"

	"github.com/bwmarrin/discordgo"
	"go.uber.org/zap"

	"gateway/channels"
)

// ackWithin leaves half of Discord's three seconds for the network.
const ackWithin = 1500 * time.Millisecond

// interaction is a press on a button, or a slash command.
type interaction struct {
	ID          string                    `json:"id"`
	Application string                    `json:"application_id"`
	Token       string                    `json:"token"`
	Type        discordgo.InteractionType `json:"type"`
	Guild       string                    `json:"guild_id"`
	ChatID      string                    `json:"channel_id"`
	Chat        *chat                     `json:"channel"`
	Member      *member                   `json:"member"` // in a guild
	User        discordgo.User            `json:"user"`   // elsewhere
	Data        struct {
		Payload string `json:"custom_id"`
		Name    string `json:"name"`
		Options []struct {
			Name  string `json:"name"`
			Value string `json:"value"`
		} `json:"options"`
	} `json:"data"`
}

func (l *listener) interact(ctx context.Context, i *interaction) {
	if i.Member != nil {
		i.User = i.Member.User
	}
	l.learnMember(i.Guild, i.User.ID, i.Member, i.ID)
	if i.Chat != nil {
		i.Chat.Guild = i.Guild
		l.chats.Put(i.ChatID, *i.Chat, time.Now())
	}
	switch i.Type {
	case discordgo.InteractionMessageComponent:
		l.answers.Add(ctx, i.ID, func() {
			l.answer(ctx, i, discordgo.InteractionResponseDeferredMessageUpdate, func() string { return l.press(ctx, i) })
		})
	case discordgo.InteractionApplicationCommand:
		l.command(ctx, i)
	default:
	}
}

// press returns what the presser must be told. The card shows the rest.
func (l *listener) press(ctx context.Context, i *interaction) string {
	choice, request, ok := channels.ParsePayload(i.Data.Payload)
	if !ok {
		return channels.NotOurButton
	}
	var result channels.PressResult
	where, err := l.place(ctx, i.ChatID, i.Guild)
	if err == nil {
		result, err = l.receiver.Press(ctx, channels.Press{
			RequestID: request, Choice: choice, Sender: sender(i.User), Chat: i.ChatID, Kind: where.kind(),
		})
	}
	switch {
	case err != nil:
		l.log.Warn("press not recorded", zap.Error(err))
		return channels.PressNotRecorded
	case result.Refused:
		return result.Text
	}
	return ""
}

// command queues a slash command as if it had been typed, and echoes it once it is stored.
func (l *listener) command(ctx context.Context, i *interaction) {
	given := map[string]string{}
	for _, option := range i.Data.Options {
		given[option.Name] = option.Value
	}
	text, ok := l.asTyped(i.Data.Name, given)
	if !ok {
		l.answers.Add(ctx, i.ID, func() {
			l.answer(ctx, i, discordgo.InteractionResponseDeferredChannelMessageWithSource, func() string {
				return "That command has changed, so I have not run it. Pick it from the menu again."
			})
		})
		return
	}
	typed := &message{ID: i.ID, Chat: i.ChatID, Guild: i.Guild, Author: i.User, Content: text}
	stored := make(chan struct{})
	l.answers.Add(ctx, i.ID, func() {
		l.answer(ctx, i, discordgo.InteractionResponseDeferredChannelMessageWithSource, func() string {
			select {
			case <-stored:
			case <-ctx.Done():
			}
			return typed.Content
		})
	})
	l.queue(ctx, arrival{typed, stored})
}

// answer shows the text that work returns, if any, to the user alone. It
// responds when work is done, or with deferral before Discord gives up.
func (l *listener) answer(ctx context.Context, i *interaction, deferral discordgo.InteractionResponseType, work func() string) {
	done := make(chan string, 1)
	go func() { done <- work() }()
	var err error
	select {
	case text := <-done:
		if text == "" {
			err = l.respond(ctx, i, deferral, nil)
		} else {
			err = l.respond(ctx, i, discordgo.InteractionResponseChannelMessageWithSource, private(text))
		}
	case <-time.After(ackWithin):
		method, endpoint, placeholder := http.MethodPost, discordgo.EndpointFollowupMessage(i.Application, i.Token), (*post)(nil)
		if deferral == discordgo.InteractionResponseDeferredChannelMessageWithSource {
			method, endpoint, placeholder = http.MethodPatch, discordgo.EndpointInteractionResponseActions(i.Application, i.Token), private("")
		}
		err = l.respond(ctx, i, deferral, placeholder)
		if text := <-done; text != "" && err == nil {
			err = l.call(ctx, method, endpoint, private(text), nil)
		}
	}
	if err != nil && ctx.Err() == nil {
		l.log.Warn("cannot answer a press or a slash command", zap.Error(err))
	}
}

func (a *Adapter) respond(ctx context.Context, i *interaction, kind discordgo.InteractionResponseType, data *post) error {
	return a.call(ctx, http.MethodPost, discordgo.EndpointInteractionResponse(i.ID, i.Token), struct {
		Type discordgo.InteractionResponseType `json:"type"`
		Data *post                             `json:"data,omitempty"`
	}{kind, data}, nil)
}

func private(text string) *post {
	p := newPost()
	p.Content = literal(channels.Cut(text, maxContent/2))
	p.Flags = discordgo.MessageFlagsEphemeral
	return p
}
