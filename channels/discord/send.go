package discord

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/bwmarrin/discordgo"

	"gateway/channels"
	"gateway/channels/internal/fault"
)

// post is the body of a message. The library's has no nonce.
type post struct {
	Content         string                           `json:"content,omitempty"`
	Embeds          []*discordgo.MessageEmbed        `json:"embeds"`
	Components      []discordgo.MessageComponent     `json:"components"`
	AllowedMentions discordgo.MessageAllowedMentions `json:"allowed_mentions"`
	Flags           discordgo.MessageFlags           `json:"flags"`
	Reference       *discordgo.MessageReference      `json:"message_reference,omitempty"`
	Nonce           string                           `json:"nonce,omitempty"`
	EnforceNonce    bool                             `json:"enforce_nonce,omitempty"`
}

// newPost returns a post that pings nobody and, as an edit, keeps nothing of what was there.
func newPost() *post {
	return &post{
		Embeds:          []*discordgo.MessageEmbed{},
		Components:      []discordgo.MessageComponent{},
		AllowedMentions: discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}},
	}
}

func render(m channels.Outgoing) *post {
	p := newPost()
	switch {
	case m.Card != nil:
		p = cardPost(m.Card)
	case m.Text != nil:
		p.Content, p.Flags = m.Text.Markup, discordgo.MessageFlagsSuppressEmbeds
	}
	return p
}

// Send implements [channels.Adapter].
func (a *Adapter) Send(ctx context.Context, m channels.Outgoing) (channels.Posted, error) {
	p := render(m)
	p.Nonce, p.EnforceNonce = m.Nonce, m.Nonce != ""
	if m.ReplyTo != "" {
		p.Reference = &discordgo.MessageReference{MessageID: m.ReplyTo, FailIfNotExists: new(false)}
	}
	var posted channels.Posted
	err := a.inChat(ctx, m.To, func(chat string) (err error) {
		posted, err = a.create(ctx, chat, p, m.File)
		if refused(err, codeReplyNeedsHistory) {
			p.Reference = nil
			posted, err = a.create(ctx, chat, p, m.File)
		}
		return err
	})
	return posted, err
}

func (a *Adapter) create(ctx context.Context, chat string, p *post, file *channels.File) (channels.Posted, error) {
	var created struct{ ID string }
	var err error
	if endpoint := discordgo.EndpointChannelMessages(chat); file != nil {
		err = a.upload(ctx, endpoint, p, file, &created)
	} else {
		err = a.call(ctx, http.MethodPost, endpoint, p, &created)
	}
	return channels.Posted{Chat: chat, ID: created.ID}, err
}

// Edit implements [channels.Editor].
func (a *Adapter) Edit(ctx context.Context, at channels.Posted, m channels.Outgoing) error {
	return a.call(ctx, http.MethodPatch, discordgo.EndpointChannelMessage(at.Chat, at.ID), render(m), nil)
}

// Typing implements [channels.Typist].
func (a *Adapter) Typing(ctx context.Context, to channels.Address) error {
	return a.inChat(ctx, to, func(chat string) error {
		return a.call(ctx, http.MethodPost, discordgo.EndpointChannelTyping(chat), nil, nil)
	})
}

// inChat calls do with the channel that an address means. Nothing in an id
// tells a channel from a user, so one that is no channel is tried as a user.
func (a *Adapter) inChat(ctx context.Context, to channels.Address, do func(chat string) error) error {
	id := cmp.Or(to.Thread, to.Chat)
	if ordinal(id) == 0 {
		err := fault.WithRemedy(fmt.Errorf("%q is not a Discord id", id), idRemedy)
		return &channels.Error{Err: err, Final: true}
	}
	if dm, ok := a.dms.Get(id, forever); ok {
		return do(dm)
	}
	asChannel := do(id)
	if !refused(asChannel, discordgo.ErrCodeUnknownChannel) {
		return asChannel
	}
	dm, err := a.openDM(ctx, id)
	switch {
	case channels.IsFinal(err) && !refused(err, discordgo.ErrCodeCannotSendMessagesToThisUser):
		return asChannel
	case err != nil:
		return err
	}
	return do(dm.ID)
}
