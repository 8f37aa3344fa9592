package config

import "reflect"

// describedBlocks are the mappings that need more than their fields' tags, such as hints and PraisonAI's keys.
var describedBlocks = []*block{
	&gatewayBlock, &agentBlock, &channelBlock,
	{name: "fallback_models[]", fields: reflect.TypeFor[fallback](), shorthand: "model"},
	{name: "bindings[]", fields: reflect.TypeFor[Binding](), ignored: "profile", mayBeBlank: "priority"},
	{name: "approvals[].when", fields: reflect.TypeFor[When](), hints: map[string]string{"channel": "chat"}},
	{name: "hooks[]", fields: reflect.TypeFor[Hook](), ignored: "metadata",
		mayBeBlank: "agent signature_header signature_algo event_header action", hints: map[string]string{"token": "auth", "prompt": "message"}},
	{name: "routing", fields: reflect.TypeFor[routes](), instead: map[string]string{"rules": "use bindings"}},
	{name: "permissions", fields: reflect.TypeFor[Permissions](),
		refused: map[string]string{"rules": "list each command under deny, ask or allow"}},
	{name: "environment", fields: reflect.TypeFor[Environment](), mayBeBlank: "backend image working_dir cpu memory_mb"},
	{name: "mcp.NAME", whole: true, fields: reflect.TypeFor[MCPServer](), ignored: "type timeout",
		instead: map[string]string{"oauth": "pass a token under headers"}},
	{name: "servers.NAME", whole: true, fields: reflect.TypeFor[Server](),
		hints: map[string]string{"host": "ssh", "address": "ssh", "user": "ssh", "port": "ssh", "jump": "via", "proxy_jump": "via"}},
	{name: "commands.NAME", whole: true, fields: reflect.TypeFor[Command](),
		hints: map[string]string{"command": "run", "script": "run", "dir": "cwd"}},
}

const (
	setModel   = "set agent.model, and any agent.base_url"
	inPrompt   = "put it in instructions"
	listSearch = "list searxng_search under tools"
	listTools  = "list each tool under tools"
	useRules   = "use permissions, tool_schemas or redact_pii"
)

var rootBlock = block{
	name:   "top level",
	fields: reflect.TypeFor[Config](),
	ignored: `daemon identity lifecycle deploy name description framework
		output rag telemetry sources traces session rules checkpoints
		hooks_idempotency health supervision max_rss_mb overflow_policy queue_depth reliability`,
	instead: map[string]string{
		"routing":       "a channel's own routing picks its agent",
		"drain_timeout": "set it under gateway",
		"token":         "each channel has its own",
		"provider":      setModel, "model": setModel, "llm": setModel,
		"plugins": "GATEWAY_ALLOW_PLUGIN_DISCOVERY=true loads all plugins",
	},
	mayBeBlank: "config_version",
	refused: map[string]string{
		"guardrails":      useRules,
		"managed":         "set GATEWAY_MANAGED_CONFIG_URL or GATEWAY_MANAGED_CONFIG_DIR",
		"model_allowlist": "limit the models of the provider's key",
	},
	hints: map[string]string{"mcp_servers": "mcp", "cron": "schedules"},
}

var gatewayBlock = block{
	name:   "gateway",
	fields: reflect.TypeFor[Gateway](),
	ignored: `cors_origins allowed_origins max_connections max_sessions_per_agent session_config heartbeat_interval
		reconnect_timeout per_turn_timeout max_buffered_bytes max_queued_frames queue_depth overflow_policy
		preauth_max_connections_per_ip max_unauthorized_frames reload_drain_timeout reliability durable_runs
		notify_on_undelivered undelivered_template api liveness health turn_lock control forensics
		lifecycle logging session watchdog max_rss_mb revoke_on_secret_rotation`,
	mayBeBlank: "bind_host port auth_token max_concurrent_runs drain_timeout",
	refused: map[string]string{
		"auth":        "use auth_token",
		"auth_scopes": "the one auth_token may do everything",
		"ssl_cert":    "put a TLS proxy in front",
		"ssl_key":     "put a TLS proxy in front",
	},
}

var agentBlock = block{
	name:   "agents.NAME",
	fields: reflect.TypeFor[Agent](),
	ignored: `memory knowledge auto_approve auto_approve_tools tool_choice reflection allow_delegation durable
		stream verbose small_model`,
	instead: map[string]string{
		"role": inPrompt, "goal": inPrompt, "backstory": inPrompt,
		"web_search": listSearch, "web_search_provider": listSearch,
		"toolset": listTools, "toolsets": listTools,
		"provider":      "start the model's name with anthropic/ or ollama/, or set base_url",
		"default_agent": "pass --agent",
	},
	mayBeBlank: "temperature max_tokens",
	refused:    map[string]string{"guardrails": useRules},
	hints:      map[string]string{"prompt": "instructions", "max_iter": "max_steps"},
}

var channelBlock = block{
	name:   "channels.NAME",
	fields: reflect.TypeFor[Channel](),
	ignored: `mode auto_approve_tools whatsapp_mode creds_dir adapter allow_silence silence_token webhook_url streaming aliases
		outbound_resilience delivery session max_history max_inbound_media_bytes stt voice tts inbox_id domain default_tools
		ack_emoji done_emoji signing_secret`,
	mayBeBlank: `platform allow_shell auto_approve_shell_acknowledge_exposed unknown_user_policy approval_mode
		approval_http_host approval_http_port webhook_port webhook_path imap_server imap_port smtp_server smtp_port`,
	refused: map[string]string{
		"allowlist":             "use allowed_users",
		"blocklist":             "list those who may talk in allowed_users",
		"admin_users":           "use approval_users, or users under a named command",
		"user_allowed_commands": "use users under a named command",
	},
	hints: map[string]string{"allow_from": "allowed_users", "approvers": "approval_users", "owner": "owner_user_id", "bot_token": "token", "password": "token"},
}
