package config

import "reflect"

// describedBlocks need more than the tags of their fields can say.
var describedBlocks = []*block{
	&gatewayBlock, &agentBlock, &channelBlock,
	{name: "fallback_models[]", fields: reflect.TypeFor[fallback](), shorthand: "model"},
	{name: "bindings[]", fields: reflect.TypeFor[Binding](), ignored: "profile"},
	{name: "mcp.NAME", whole: true, fields: reflect.TypeFor[MCPServer]()},
	{name: "commands.NAME", whole: true, fields: reflect.TypeFor[Command](),
		hints: map[string]string{"command": "run", "script": "run", "dir": "cwd"}},
}

var rootBlock = block{
	name:    "top level",
	fields:  reflect.TypeFor[Config](),
	ignored: "routing platform token platforms daemon hooks provider identity lifecycle",
	refused: map[string]string{"guardrails": "use permissions, tool_schemas or redact_pii"},
	hints:   map[string]string{"mcp_servers": "mcp", "cron": "schedules"},
}

var gatewayBlock = block{
	name:   "gateway",
	fields: reflect.TypeFor[Gateway](),
	ignored: `cors_origins allowed_origins max_connections max_sessions_per_agent session_config heartbeat_interval
		reconnect_timeout per_turn_timeout max_buffered_bytes max_queued_frames queue_depth overflow_policy
		preauth_max_connections_per_ip max_unauthorized_frames reload_drain_timeout reliability durable_runs
		notify_on_undelivered undelivered_template api liveness health turn_lock control forensics hooks`,
	refused: map[string]string{
		"auth":        "use auth_token",
		"auth_scopes": "the one auth_token may do everything",
		"ssl_cert":    "put a TLS proxy in front",
		"ssl_key":     "put a TLS proxy in front",
	},
}

var agentBlock = block{
	name:    "agents.NAME",
	fields:  reflect.TypeFor[Agent](),
	ignored: "memory knowledge web_search web_search_provider auto_approve role goal backstory tool_choice reflection allow_delegation durable",
	hints:   map[string]string{"prompt": "instructions", "max_iter": "max_steps"},
}

var channelBlock = block{
	name:   "channels.NAME",
	fields: reflect.TypeFor[Channel](),
	ignored: `mode auto_approve_tools whatsapp_mode creds_dir adapter allow_silence silence_token webhook_url streaming aliases
		outbound_resilience delivery session max_history max_inbound_media_bytes stt voice tts inbox_id domain default_tools`,
	refused: map[string]string{
		"allowlist":             "use allowed_users",
		"blocklist":             "list those who may talk in allowed_users",
		"admin_users":           "use approval_users, or users under a named command",
		"user_allowed_commands": "use users under a named command",
	},
	hints: map[string]string{"allow_from": "allowed_users", "approvers": "approval_users", "owner": "owner_user_id", "bot_token": "token", "password": "token"},
}
