package slack

import (
	"strings"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
)

// Platform describes Slack.
var Platform = channels.Platform{
	Platform: config.Platform{
		Name: "slack", Title: "Slack", TokenVariable: "SLACK_BOT_TOKEN",
		Keys: []config.PlatformKey{{
			Name: "app_token", Kind: config.SecretKey, Variable: "SLACK_APP_TOKEN", Label: "App-level token",
			Doc: "The app-level token, for Socket Mode.",
		}},
		ChatVariable: "SLACK_APPROVAL_CHANNEL", ApproversVariable: "SLACK_APPROVERS",
		Prefix:      "!", // Slack keeps / for itself
		GroupPrefix: "group:", Cards: true, ProvesSender: true, AdmitsWorkspace: true,
		IsPerson: func(id string) bool { return strings.IndexAny(id, "UWD") == 0 },
	},
	New: func(c config.Connection, log *zap.Logger) channels.Adapter { return New(c, log) },
	Guide: func() string {
		return "At https://api.slack.com/apps choose Create New App, From a manifest, and paste:\n\n" + manifest() +
			"\nInstall the app, and copy the bot token (xoxb-…) from OAuth & Permissions.\n" +
			"Under Basic Information, generate an app-level token (xapp-…) with connections:write."
	},
}
