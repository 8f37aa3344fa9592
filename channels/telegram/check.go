package telegram

import (
	"context"
	"errors"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"gateway/channels"
)

// Check implements [channels.Checker].
func (a *Adapter) Check(ctx context.Context, chats []string) []channels.Check {
	var me tgbotapi.User
	if err := a.call(ctx, "getMe", nil, &me); err != nil {
		return []channels.Check{failed("token", err, "copy the token from @BotFather")}
	}
	groups := "privacy mode is on: commands and replies reach the bot, but mentions may not (/setprivacy at @BotFather)"
	if me.CanReadAllGroupMessages {
		groups = "privacy mode is off: mentions reach the bot"
	}
	checks := []channels.Check{{Name: "token", Detail: "@" + me.UserName}, a.checkPolling(ctx), {Name: "groups", Detail: groups}}
	for _, id := range chats {
		checks = append(checks, a.checkChat(ctx, id, me))
	}
	return checks
}

func (a *Adapter) checkPolling(ctx context.Context) channels.Check {
	const name = "polling"
	var webhook tgbotapi.WebhookInfo
	if err := a.call(ctx, "getWebhookInfo", nil, &webhook); err != nil {
		return failed(name, err, "try again")
	}
	if webhook.IsSet() { // its address may hold a secret
		return channels.Check{Name: name, Problem: "a webhook takes the bot's messages", Remedy: webhookRemedy}
	}
	return channels.Check{Name: name, Detail: "no webhook is in the way"}
}

func (a *Adapter) checkChat(ctx context.Context, id string, me tgbotapi.User) channels.Check {
	name := "chat " + id
	var found chat
	if err := a.call(ctx, "getChat", tgbotapi.Params{"chat_id": id}, &found); err != nil {
		return failed(name, err, chatRemedy)
	}
	if found.kind() == channels.DM {
		return channels.Check{Name: name, Detail: "direct messages"}
	}
	var bot tgbotapi.ChatMember
	if err := a.call(ctx, "getChatMember", tgbotapi.Params{"chat_id": id, "user_id": decimal(me.ID)}, &bot); err != nil {
		return failed(name, err, chatRemedy)
	}
	if bot.HasLeft() || bot.WasKicked() || bot.Status == "restricted" && !bot.CanSendMessages {
		return channels.Check{Name: name, Problem: "the bot may not write there", Remedy: "add the bot, and let it send messages"}
	}
	return channels.Check{Name: name, Detail: found.Title}
}

// failed describes err. The remedy is for a refusal by Telegram itself.
func failed(name string, err error, remedy string) channels.Check {
	if r, ok := errors.AsType[*refusal](err); ok {
		return channels.Check{Name: name, Problem: r.description, Remedy: remedy}
	}
	return channels.Check{Name: name, Problem: err.Error(), Remedy: "check the network and the channel's api_url"}
}
