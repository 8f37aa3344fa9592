package supervisor

import (
	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/discord"
	"gateway/channels/slack"
	"gateway/channels/telegram"
	"gateway/channels/whatsapp"
	"gateway/config"
)

// NewAdapter returns the adapter of an outside platform, or nil for any other.
func NewAdapter(conn config.Connection, log *zap.Logger) channels.Adapter {
	switch conn.Platform {
	case config.Slack:
		return slack.New(conn, log)
	case config.Telegram:
		return telegram.New(conn, log)
	case config.Discord:
		return discord.New(conn, log)
	case config.WhatsApp:
		return whatsapp.New(conn, log)
	}
	return nil
}

// adapter builds the adapter of one of the daemon's channels.
func (c core) adapter(ch *config.Channel) channels.Adapter {
	return NewAdapter(ch.Connection, c.Log.With(zap.String("channel", ch.Name)))
}
