package slack

import (
	"encoding/json"
	"fmt"
)

func scopes() []string {
	return []string{
		"app_mentions:read", "chat:write", "files:read", "files:write", "usergroups:read", "users:read",
		"channels:history", "groups:history", "im:history", "mpim:history",
		"channels:read", "groups:read", "im:read", "mpim:read", "im:write",
	}
}

// manifest returns the JSON to paste into Slack's "Create New App, From a manifest".
func manifest() string {
	quotedScopes, _ := json.MarshalIndent(scopes(), "      ", "  ") // strings always encode
	return fmt.Sprintf(manifestForm, quotedScopes)
}

const manifestForm = `{
  "display_information": {"name": "gateway"},
  "features": {
    "app_home": {"messages_tab_enabled": true, "messages_tab_read_only_enabled": false},
    "bot_user": {"display_name": "gateway", "always_online": true}
  },
  "oauth_config": {
    "scopes": {
      "bot": %s
    }
  },
  "settings": {
    "event_subscriptions": {
      "bot_events": ["app_mention", "message.channels", "message.groups", "message.im", "message.mpim"]
    },
    "interactivity": {"is_enabled": true},
    "socket_mode_enabled": true,
    "token_rotation_enabled": false
  }
}
`
