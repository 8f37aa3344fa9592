package slack

import (
	"context"
	"errors"
	"strings"

	"github.com/slack-go/slack"

	"gateway/channels"
)

// Send implements [channels.Adapter]. Slack has threads but no replies, so ReplyTo is unused.
func (a *Adapter) Send(ctx context.Context, m channels.Outgoing) (channels.Posted, error) {
	if m.File != nil {
		return a.upload(ctx, m.To, m.File)
	}
	events := a.echo.events.Load()
	chat, ts, err := a.api.PostMessageContext(ctx, m.To.Chat, content(m), inThread(m.To.Thread),
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl())
	if err == nil && ts == "" {
		err = errors.New("the answer names no message")
	}
	if err == nil {
		a.echo.posted(events)
	}
	return channels.Posted{Chat: chat, ID: ts}, classify("chat.postMessage", err)
}

// Edit implements [channels.Editor].
func (a *Adapter) Edit(ctx context.Context, at channels.Posted, m channels.Outgoing) error {
	options := content(m)
	if m.Card == nil {
		options = slack.MsgOptionCompose(options, slack.MsgOptionBlocks()) // or the old ones stay
	}
	_, _, _, err := a.api.UpdateMessageContext(ctx, at.Chat, at.ID, options)
	return classify("chat.update", err)
}

func content(m channels.Outgoing) slack.MsgOption {
	// Parsing would turn a bare @channel into a ping.
	options := []slack.MsgOption{slack.MsgOptionParse(false), slack.MsgOptionLinkNames(false)}
	switch {
	case m.Card != nil:
		notification := strings.TrimSpace(m.Card.Title + "\n" + m.Card.Status)
		options = append(options, slack.MsgOptionText(escape(channels.Cut(notification, 500)), false), slack.MsgOptionBlocks(cardBlocks(m.Card)...))
	case m.Text != nil:
		options = append(options, slack.MsgOptionText(m.Text.Markup, false))
	}
	return slack.MsgOptionCompose(options...)
}

func inThread(ts string) slack.MsgOption {
	if ts == "" {
		return slack.MsgOptionCompose()
	}
	return slack.MsgOptionTS(ts)
}

// upload returns the file's id, as Slack posts the message that holds it later.
func (a *Adapter) upload(ctx context.Context, to channels.Address, file *channels.File) (channels.Posted, error) {
	if file.Size == 0 || file.Name == "" {
		return channels.Posted{}, &channels.Error{Err: errors.New("slack takes no file that is empty or has no name"), Final: true}
	}
	chat, err := a.resolve(ctx, to.Chat)
	if err != nil {
		return channels.Posted{}, err
	}
	uploaded, err := a.files.UploadFileContext(ctx, slack.UploadFileParameters{
		Channel: chat, ThreadTimestamp: to.Thread,
		Filename: file.Name, FileSize: int(file.Size), Reader: file.Open(),
	})
	if err != nil {
		return channels.Posted{}, classify("upload", err)
	}
	return channels.Posted{Chat: chat, ID: uploaded.ID}, nil
}

func isUser(id string) bool { return strings.HasPrefix(id, "U") || strings.HasPrefix(id, "W") }

// resolve turns a user's id into their direct messages. Only chat.postMessage does so itself.
func (a *Adapter) resolve(ctx context.Context, chat string) (string, error) {
	if !isUser(chat) {
		return chat, nil
	}
	opened, _, _, err := a.api.OpenConversationContext(ctx, &slack.OpenConversationParameters{Users: []string{chat}})
	if err == nil && opened == nil {
		err = errors.New("the answer names no chat")
	}
	if err != nil {
		return "", classify("conversations.open", err)
	}
	return opened.ID, nil
}
