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

// cardBlocks uses rich text, the one form that has a fixed-width font and in
// which no character is markup, a mention or an emoji code.
func cardBlocks(card *channels.Card) []slack.Block {
	bold := &slack.RichTextSectionTextStyle{Bold: true}
	var body []slack.RichTextElement
	line := func(heading, text string) {
		section := slack.NewRichTextSection()
		if heading != "" { // Slack refuses empty elements
			section.Elements = append(section.Elements, slack.NewRichTextSectionTextElement(heading, bold))
		}
		if text != "" {
			section.Elements = append(section.Elements, slack.NewRichTextSectionTextElement(text, nil))
		}
		if len(section.Elements) > 0 {
			body = append(body, section)
		}
	}
	code := func(text string) {
		if text != "" {
			body = append(body, &slack.RichTextPreformatted{
				Type:     slack.RTEPreformatted,
				Elements: []slack.RichTextSectionElement{slack.NewRichTextSectionTextElement(text, nil)},
			})
		}
	}
	fields := func(list []channels.Field) {
		for _, f := range list {
			line(f.Label+": ", f.Value)
		}
	}
	line(card.Title, "")
	fields(card.Lead)
	code(card.Command)
	fields(card.Fields)
	code(card.Log)
	line(card.Status, "")
	if card.Link != "" {
		body = append(body, slack.NewRichTextSection(slack.NewRichTextSectionLinkElement(card.Link, channels.LinkLabel, nil)))
	}
	if pings := mentions(card.Notify); pings != nil {
		body = append(body, pings)
	}

	blocks := []slack.Block{slack.NewRichTextBlock("", body...)}
	var buttons []slack.BlockElement
	for _, choice := range card.Buttons {
		label := slack.NewTextBlockObject(slack.PlainTextType, choice.Label(), false, false)
		button := slack.NewButtonBlockElement(string(choice), choice.Payload(card.RequestID), label)
		switch card.Tone(choice) {
		case channels.Inviting:
			button.Style = slack.StylePrimary
		case channels.Alarming:
			button.Style = slack.StyleDanger
		}
		buttons = append(buttons, button)
	}
	if len(buttons) > 0 {
		blocks = append(blocks, slack.NewActionBlock("", buttons...))
	}
	if card.SmallPrint != "" {
		blocks = append(blocks, slack.NewContextBlock("", slack.NewTextBlockObject(slack.PlainTextType, card.SmallPrint, false, false)))
	}
	return blocks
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
