package telegram

import (
	"strings"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
)

// Platform describes Telegram.
var Platform = channels.Platform{
	Platform: config.Platform{
		Name: "telegram", Title: "Telegram", TokenVariable: "TELEGRAM_BOT_TOKEN",
		ChatVariable: "TELEGRAM_CHAT_ID", ApproversVariable: "TELEGRAM_APPROVERS",
		Prefix: "/", Cards: true, ProvesSender: true, OnlyGroups: true,
		IsPerson: func(id string) bool { return !strings.HasPrefix(id, "-") },
	},
	New:   func(c config.Connection, log *zap.Logger) channels.Adapter { return New(c, log) },
	Guide: func() string { return "In Telegram, send /newbot to @BotFather. It answers with the token." },
}
