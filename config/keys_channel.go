package config

// channelBlock has the keys that all platforms share. [rootWith] adds the others.
var channelBlock = block{
	name: "channels.NAME",
	keys: []key{
		{name: "platform", kind: kindWord, filled: true},
		{name: "token", kind: kindSecret, doc: "The bot's token; for email, the password."},
		{name: "api_url", kind: kindURL, doc: "A proxy or self-hosted server: the origin for Telegram and WhatsApp, ending in `/api` for Slack and Discord."},

		{name: "routing", aliases: []string{"routes"}, kind: kindBlock, of: &routingBlock, doc: "Which agent answers in which kind of chat. Default: the first."},
		{name: "bindings", kind: kindBlock, list: true, of: &bindingBlock, doc: "Finer routes, tried before `routing`."},
		{name: "owner_user_id", kind: kindWord, doc: "The operator of this channel."},
		{name: "allowed_users", kind: kindWord, list: true, doc: "Who may talk to the bot."},
		{name: "allowed_channels", kind: kindWord, list: true, doc: "The groups and channels that it answers in. Default: all."},
		{name: "unknown_user_policy", kind: kindEnum, values: []string{"deny", "pair", "allow"}, doc: "For everyone else. Default: `deny`, but `pair` while nobody is admitted."},
		{name: "group_policy", kind: kindEnum, values: []string{"mention_only", "respond_all", "all", "command_only", "observe"}, doc: "Which group messages it answers. Default: mentions and replies. Setting it makes the channel exposed."},
		{name: "home_channel", kind: kindWord, doc: "The default chat for schedules, and for approvals on Discord."},

		{name: "allow_shell", kind: kindBool, def: "false", doc: "Gives the channel's agents `execute_command`, and its people `/run`."},
		{name: "auto_approve_shell", kind: kindBool, def: "true", doc: "Runs commands unasked, but only for the operator's direct messages on a channel that is not exposed."},
		{name: "auto_approve_shell_acknowledge_exposed", kind: kindBool, def: "false", doc: "Keeps auto-approval for everyone admitted, however exposed."},
		{name: "auto_approve_readonly", kind: kindBool, def: "false", doc: "Runs look-only calls unasked, where the kernel lets them change nothing."},
		{name: "shell_timeout", kind: kindDuration, min: 1, def: "5m", doc: "The longest that a command may run."},

		{name: "approval_mode", kind: kindEnum, values: []string{"channel", "gateway", "http", "webhook"}, def: "channel", doc: "Where approvals are answered."},
		{name: "approval_channel", kind: kindWord, doc: "The chat that gets cards; a user's id means their direct messages."},
		{name: "approval_users", kind: kindWord, list: true, doc: "Who may approve."},
		{name: "approval_timeout", kind: kindDuration, min: 1, def: "5m", doc: "A request that is not answered by then is not run."},
		{name: "approval_quorum", kind: kindInt, min: 1, max: 100, def: "1", doc: "How many different approvers must agree."},
		{name: "approval_self", kind: kindBool, def: "true", doc: "Whether approvers may approve their own requests."},
		{name: "approval_webhook_url", kind: kindHTTPS, doc: "The endpoint that decides requests."},
		{name: "approval_webhook_secret", kind: kindSecret, doc: "Signs calls to it, as Standard Webhooks."},
		{name: "approval_notify_url", kind: kindHTTPS, doc: "Is told of each new request, and of its time-out."},
		{name: "approval_http_host", kind: kindHost, filled: true, def: "127.0.0.1", doc: "Address of the approval pages, in mode `http`."},
		{name: "approval_http_port", kind: kindInt, max: maxPort, def: "8899", doc: "Their port."},

		{name: "permissions", kind: kindBlock, of: &permissionsBlock, doc: "Its lists add to the top-level ones."},
		{name: "sandbox", kind: kindBlock, of: &sandboxBlock, canBeOff: true, doc: "Overrides the top-level one key by key, or `off`."},
		{name: "commands", kind: kindNamed, of: &commandBlock, doc: "Add to the top-level ones, or replace those of the same name."},
		{name: "environment", kind: kindBlock, of: &environmentBlock, doc: "Overrides the environment key by key."},
	},
	ignored: `mode auto_approve_tools whatsapp_mode creds_dir adapter allow_silence silence_token webhook_url streaming aliases
		outbound_resilience delivery session max_history max_inbound_media_bytes stt voice tts inbox_id domain default_tools`,
	refused: []hint{
		{"allowlist", "use allowed_users"},
		{"blocklist", "list those who may talk in allowed_users"},
		{"admin_users", "use approval_users, or users under a named command"},
		{"user_allowed_commands", "use users under a named command"},
	},
	hints: []hint{{"allow_from", "allowed_users"}, {"approvers", "approval_users"}, {"owner", "owner_user_id"}, {"bot_token", "token"}, {"password", "token"}},
}

var routingBlock = block{
	name: "routing",
	keys: []key{
		{name: "dm", kind: kindWord, filled: true, doc: "The agent for direct messages."},
		{name: "group", kind: kindWord, filled: true, doc: "The agent for groups."},
		{name: "channel", kind: kindWord, filled: true, doc: "The agent for channels."},
		{name: "default", kind: kindWord, filled: true, doc: "The agent for the rest."},
	},
}

var bindingBlock = block{
	name: "bindings[]",
	keys: []key{
		{name: "agent", kind: kindWord, required: true, doc: "Answers the messages that meet every condition below."},
		{name: "peer", kind: kindWord, filled: true, doc: "The sender's id."},
		{name: "role", kind: kindWord, filled: true, doc: "A Discord role or Slack user group of the sender."},
		{name: "channel_id", kind: kindWord, filled: true, doc: "The chat's id."},
		{name: "account", kind: kindWord, filled: true, doc: "The name of the channel in this config."},
		{name: "chat_type", kind: kindEnum, values: []string{"dm", "group", "channel"}, doc: "The kind of chat."},
		{name: "priority", kind: kindInt, min: -1_000_000, max: 1_000_000, def: "0", doc: "The highest wins, then the most specific."},
		{name: "trust", kind: kindEnum, values: []string{"untrusted", "standard", "trusted"}, doc: "`untrusted` takes away the shell, named commands and dangerous tools."},
		{name: "allow_tools", kind: kindWord, list: true, doc: "Only these tools."},
		{name: "deny_tools", kind: kindWord, list: true, filled: true, doc: "Never these tools."},
	},
	ignored: "profile",
}
