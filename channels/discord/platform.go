package discord

import (
	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
)

// Platform describes Discord.
var Platform = channels.Platform{
	Platform: config.Platform{
		Name: "discord", Title: "Discord", TokenVariable: "DISCORD_BOT_TOKEN",
		ChatVariable: "DISCORD_APPROVAL_CHANNEL", ApproversVariable: "DISCORD_APPROVERS",
		Prefix: "/", GroupPrefix: "role:", Cards: true, CardsGoHome: true, ProvesSender: true,
	},
	New: func(c config.Connection, log *zap.Logger) channels.Adapter { return New(c, log) },
	Guide: func() string {
		return "Create an application at https://discord.com/developers/applications.\n" +
			"On its Bot page, turn on Message Content Intent and choose Reset Token."
	},
}
