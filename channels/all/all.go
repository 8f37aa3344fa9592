// Package all is the one list of chat platforms. The console and the terminal are built in, and not on it.
package all

import (
	"gateway/channels"
	"gateway/channels/discord"
	"gateway/channels/email"
	"gateway/channels/slack"
	"gateway/channels/telegram"
	"gateway/channels/whatsapp"
)

// Platforms are those that a config may name.
var Platforms = channels.Platforms{
	telegram.Platform,
	slack.Platform,
	discord.Platform,
	whatsapp.Platform,
	email.Platform,
}
