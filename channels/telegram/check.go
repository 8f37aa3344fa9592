package telegram

import (
	"context"
	"errors"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"gateway/channels"
	"gateway/channels/internal/fault"
)

// Check implements [channels.Checker].
func (a *Adapter) Check(ctx context.Context, chats []string) []channels.Check {
	var me tgbotapi.User
	if err := a.call(ctx, "getMe", nil, &me); err != nil {
		return []channels.Check{fault.Check("token", "", err)}
	}
	groups := "privacy mode is on: commands and replies reach the bot, but mentions may not (/setprivacy at @BotFather)"
	if me.CanReadAllGroupMessages {
		groups = "privacy mode is off: mentions reach the bot"
	}
	checks := []channels.Check{
		{Name: "token", Detail: "@" + me.UserName},
		fault.Check("polling", "no webhook is in the way", a.canPoll(ctx)),
		{Name: "groups", Detail: groups},
	}
	for _, id := range chats {
		detail, err := a.reach(ctx, id, me)
		checks = append(checks, fault.Check("chat "+id, detail, err))
	}
	return checks
}

func (a *Adapter) canPoll(ctx context.Context) error {
	var webhook tgbotapi.WebhookInfo
	err := a.call(ctx, "getWebhookInfo", nil, &webhook)
	if err == nil && webhook.IsSet() { // its address may hold a secret
		return fault.WithRemedy(errors.New("a webhook takes the bot's messages"), webhookRemedy)
	}
	return err
}

func (a *Adapter) reach(ctx context.Context, id string, me tgbotapi.User) (string, error) {
	var found chat
	if err := a.call(ctx, "getChat", tgbotapi.Params{"chat_id": id}, &found); err != nil || found.kind() == channels.DM {
		return "direct messages", err
	}
	var bot tgbotapi.ChatMember
	if err := a.call(ctx, "getChatMember", tgbotapi.Params{"chat_id": id, "user_id": decimal(me.ID)}, &bot); err != nil {
		return "", err
	}
	if bot.HasLeft() || bot.WasKicked() || bot.Status == "restricted" && !bot.CanSendMessages {
		return "", fault.WithRemedy(errors.New("the bot may not write there"), "add the bot, and let it send messages")
	}
	return found.Title, nil
}
