package discord

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/bwmarrin/discordgo"

	"gateway/channels"
)

// Download implements [channels.Downloader]. An attachment's address is
// signed, so the token is not sent.
func (a *Adapter) Download(ctx context.Context, file channels.Attachment) (io.ReadCloser, error) {
	if address, err := url.Parse(file.Ref); err != nil || !a.servesFiles(address) {
		return nil, &channels.Error{Err: errors.New("discord download: the address is neither Discord's nor api_url's"), Final: true}
	}
	body, err := channels.Fetch(ctx, a.transfers, file.Ref, nil)
	if err != nil {
		return nil, fmt.Errorf("discord download: %w", err)
	}
	return body, nil
}

func (a *Adapter) servesFiles(u *url.URL) bool {
	if u.Scheme == "https" && (u.Host == "cdn.discordapp.com" || u.Host == "media.discordapp.net") {
		return true
	}
	api, err := url.Parse(a.apiURL)
	return err == nil && api.Host != "" && u.Scheme == api.Scheme && u.Host == api.Host
}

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
			return reader{a, where.Guild}.quote(&root), err
		}
	}
	return channels.Quote{}, nil // it has none, or one that the bot may not read
}
