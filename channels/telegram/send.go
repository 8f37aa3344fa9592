package telegram

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"
	"go.uber.org/zap"

	"gateway/channels"
)

// Send implements [channels.Adapter].
func (a *Adapter) Send(ctx context.Context, m channels.Outgoing) (channels.Posted, error) {
	sent, err := a.send(ctx, m)
	if r, ok := errors.AsType[*refusal](err); ok && r.movedTo != 0 {
		a.noteMove(m.To.Chat, r.movedTo)
		m.To.Chat, m.ReplyTo = decimal(r.movedTo), ""
		sent, err = a.send(ctx, m)
	}
	if err != nil {
		return channels.Posted{}, err
	}
	return channels.Posted{Chat: decimal(sent.Chat.ID), ID: decimal(sent.ID)}, nil
}

// receipt is the part of a sent message that we need.
type receipt struct {
	ID   int64 `json:"message_id"`
	Chat chat  `json:"chat"`
}

func (a *Adapter) send(ctx context.Context, m channels.Outgoing) (sent receipt, err error) {
	params := addressParams(m.To)
	if id, err := strconv.ParseInt(m.ReplyTo, 10, 64); err == nil {
		params["reply_parameters"] = `{"message_id":` + decimal(id) + `,"allow_sending_without_reply":true}`
	}
	if m.File != nil {
		file := tgbotapi.RequestFile{Name: "document", Data: tgbotapi.FileReader{Name: m.File.Name, Reader: m.File.Open()}}
		err = a.request(ctx, channels.TransferTimeout, "sendDocument", params, []tgbotapi.RequestFile{file}, &sent)
	} else {
		err = a.write(ctx, "sendMessage", params, m, &sent)
	}
	return sent, err
}

// Edit implements [channels.Editor]. Buttons that are not sent again disappear.
func (a *Adapter) Edit(ctx context.Context, at channels.Posted, m channels.Outgoing) error {
	err := a.write(ctx, "editMessageText", tgbotapi.Params{"chat_id": at.Chat, "message_id": at.ID}, m, nil)
	if refusedWith(err, "message is not modified") {
		return nil
	}
	return err
}

// write calls method with the text or the card of m.
func (a *Adapter) write(ctx context.Context, method string, params tgbotapi.Params, m channels.Outgoing, result any) error {
	params["parse_mode"] = tgbotapi.ModeHTML
	params["link_preview_options"] = `{"is_disabled":true}` // a preview would fetch an address that a model chose
	switch {
	case m.Card != nil:
		params["text"] = cardMarkup(m.Card)
		if len(m.Card.Buttons) > 0 {
			params["reply_markup"] = asJSON(keyboard(m.Card))
		}
		return a.call(ctx, method, params, result)
	case m.Text == nil:
		return &channels.Error{Err: errors.New(method + ": the message has neither text nor a card"), Final: true}
	}

	params["text"] = m.Text.Markup
	err := a.call(ctx, method, params, result)
	if !refusedMarkup(err) {
		return err
	}
	a.log.Warn("formatting was refused; sending plain text", zap.Error(err))
	delete(params, "parse_mode")
	plain := m.Text.Text()
	params["text"] = plain
	if strings.Contains(inertText(plain), "<code>") { // it has a mention
		params["entities"] = asJSON([]tgbotapi.MessageEntity{{Type: "pre", Length: channels.Units(plain)}})
	}
	return a.call(ctx, method, params, result)
}

func refusedMarkup(err error) bool {
	// As in "can't parse entities" and ENTITIES_TOO_LONG.
	return refusedWith(err, "entit") || refusedWith(err, "ENTIT")
}

func addressParams(to channels.Address) tgbotapi.Params {
	params := tgbotapi.Params{"chat_id": to.Chat}
	params.AddNonEmpty("message_thread_id", to.Thread)
	return params
}

// Typing implements [channels.Typist].
func (a *Adapter) Typing(ctx context.Context, to channels.Address) error {
	params := addressParams(to)
	params["action"] = tgbotapi.ChatTyping
	return a.call(ctx, "sendChatAction", params, nil)
}

// SetMenu implements [channels.MenuSetter]. One name that Telegram disallows
// would void the whole menu, so it is left out; it still works when typed.
func (a *Adapter) SetMenu(ctx context.Context, items []channels.MenuItem) error {
	const maxCommands, maxName, maxDescription = 100, 32, 256
	commands := []tgbotapi.BotCommand{}
	for _, item := range items {
		name := strings.ReplaceAll(item.Name, "-", "_") // either spelling calls the command
		if name == "" || len(name) > maxName || nameLength(name) < len(name) || name != strings.ToLower(name) || len(commands) == maxCommands {
			a.log.Info("a command does not fit Telegram's menu", zap.String("command", name))
			continue
		}
		description := cmp.Or(strings.TrimSpace(item.Description), name)
		commands = append(commands, tgbotapi.BotCommand{Command: name, Description: channels.Cut(description, maxDescription)})
	}
	return a.call(ctx, "setMyCommands", tgbotapi.Params{"commands": asJSON(commands)}, nil)
}
