package slack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"gateway/channels"
)

func scopes() []string {
	return []string{
		"app_mentions:read", "chat:write", "files:read", "files:write", "usergroups:read", "users:read",
		"channels:history", "groups:history", "im:history", "mpim:history",
		"channels:read", "groups:read", "im:read", "mpim:read", "im:write",
	}
}

// Manifest returns the JSON to paste into Slack's "Create New App, From a
// manifest", for a bot called name.
func Manifest(name string) string {
	name = channels.Cut(cmp.Or(strings.TrimSpace(name), "gateway"), 35)
	quotedName, _ := json.Marshal(name) // strings always encode
	quotedScopes, _ := json.MarshalIndent(scopes(), "      ", "  ")
	return fmt.Sprintf(manifest, quotedName, quotedScopes)
}

const manifest = `{
  "display_information": {"name": %[1]s},
  "features": {
    "app_home": {"messages_tab_enabled": true, "messages_tab_read_only_enabled": false},
    "bot_user": {"display_name": %[1]s, "always_online": true}
  },
  "oauth_config": {
    "scopes": {
      "bot": %[2]s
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
