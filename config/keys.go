package config

import "math"

const maxPort = 65535

var rootBlock = block{
	name: "top level",
	keys: []key{
		{name: "gateway", kind: kindBlock, of: &gatewayBlock, doc: "The daemon itself."},
		{name: "agent", kind: kindBlock, of: &agentBlock, doc: "Defaults for every agent."},
		{name: "agents", kind: kindNamed, of: &agentBlock, doc: "Agents by name. Without it there is one, named `default`."},
		{name: "channels", kind: kindNamed, of: &channelBlock, doc: "Bots by name."},
		{name: "permissions", kind: kindBlock, of: &permissionsBlock, doc: "Rules for commands, on every channel and in the terminal."},
		{name: "sandbox", kind: kindBlock, of: &sandboxBlock, canBeOff: true, trusted: true, doc: "What local commands may touch, or `off`."},
		{name: "commands", kind: kindNamed, of: &commandBlock, trusted: true, doc: "Named commands."},
		{name: "environment", kind: kindBlock, of: &environmentBlock, trusted: true, doc: "Overrides the environment file, key by key."},
		{name: "mcp", kind: kindNamed, of: &mcpBlock, trusted: true, doc: "MCP servers by name."},
		{name: "schedules", kind: kindBlock, list: true, of: &scheduleBlock, doc: "Prompts and commands that are sent at set times."},
		{name: "config_version", kind: kindEnum, values: []string{"1"}, doc: "The version of this format."},
	},
	ignored: "routing platform token platforms daemon hooks provider identity lifecycle",
	refused: []hint{{"guardrails", "use permissions, tool_schemas or redact_pii"}},
	hints:   []hint{{"mcp_servers", "mcp"}, {"cron", "schedules"}},
}

var gatewayBlock = block{
	name: "gateway",
	keys: []key{
		{name: "bind_host", aliases: []string{"host"}, kind: kindHost, filled: true, def: "127.0.0.1", doc: "Address of the control listener."},
		{name: "port", kind: kindInt, max: maxPort, def: "8765", doc: "Its port; 0 takes a free one."},
		{name: "control_plane", kind: kindBool, def: "true", doc: "With `false` there is no TCP listener, console or approval queue."},
		{name: "auth_token", kind: kindSecret, filled: true, doc: "The control token. Default: `GATEWAY_AUTH_TOKEN`, else one generated into the state folder."},
		{name: "state_dir", kind: kindPath, trusted: true, doc: "Default: `$STATE_DIRECTORY`, else `gateway` in the XDG state folder."},
		{name: "workspace", kind: kindPath, trusted: true, doc: "Where commands start. Default: `GATEWAY_PROJECT_ROOT`, else `gateway/workspace` in the XDG data folder; for `run` and `chat`, the current folder."},
		{name: "database_url", kind: kindSecret, trusted: true, doc: "A PostgreSQL URL, for replicas. Default: SQLite in the state folder."},
		{name: "max_concurrent_runs", kind: kindInt, min: 1, max: 100_000, def: "256", doc: "Turns that may work at once."},
		{name: "drain_timeout", kind: kindDuration, def: "30s", doc: "How long a shutdown waits for running turns; 0 does not wait."},
		{name: "retention", kind: kindDuration, min: 1, def: "90d", doc: "How long conversations are kept."},
	},
	ignored: `cors_origins allowed_origins max_connections max_sessions_per_agent session_config heartbeat_interval
		reconnect_timeout per_turn_timeout max_buffered_bytes max_queued_frames queue_depth overflow_policy
		preauth_max_connections_per_ip max_unauthorized_frames reload_drain_timeout reliability durable_runs
		notify_on_undelivered undelivered_template api liveness health turn_lock control forensics hooks`,
	refused: []hint{
		{"auth", "use auth_token"},
		{"auth_scopes", "the one auth_token may do everything"},
		{"ssl_cert", "put a TLS proxy in front"},
		{"ssl_key", "put a TLS proxy in front"},
	},
}

var agentBlock = block{
	name: "agents.NAME",
	keys: []key{
		{name: "name", kind: kindWord, doc: "The label that people see. Default: NAME."},
		{name: "instructions", aliases: []string{"system_prompt"}, doc: "The system prompt."},
		{name: "model", aliases: []string{"llm"}, kind: kindWord, def: "gpt-4o-mini", doc: "`anthropic/…` and `ollama/…` pick those providers; anything else speaks the OpenAI API."},
		{name: "base_url", kind: kindURL, trusted: true, doc: "The model's endpoint."},
		{name: "api_key", kind: kindSecret, doc: "The model's key."},
		{name: "fallback_models", kind: kindBlock, list: true, of: &fallbackBlock, doc: "Tried in order when the model fails: names, or mappings with their own endpoint."},
		{name: "temperature", kind: kindFloat, max: 2, doc: "Default: the provider's."},
		{name: "seed", kind: kindInt, min: math.MinInt, max: math.MaxInt, doc: "Asks the model for repeatable answers."},
		{name: "tools", kind: kindWord, list: true, doc: "Tools by name. Default: none."},
		{name: "tool_schemas", kind: kindSchemas, doc: "By tool name, a JSON Schema that its arguments must also meet."},
		{name: "max_steps", kind: kindInt, min: 1, max: 10_000, def: "25", doc: "Model calls in one turn."},
		{name: "redact_pii", kind: kindBool, def: "false", doc: "Scrubs personal data from all that goes to the model."},
	},
	ignored: "memory knowledge web_search web_search_provider auto_approve role goal backstory tool_choice reflection allow_delegation durable",
	hints:   []hint{{"prompt", "instructions"}, {"max_iter", "max_steps"}},
}

var fallbackBlock = block{
	name: "fallback_models[]",
	keys: []key{
		{name: "model", aliases: []string{"llm", "name"}, kind: kindWord, required: true, doc: "As for an agent."},
		{name: "base_url", kind: kindURL, trusted: true, doc: "Its own endpoint, which gets no key but the `api_key` beside it."},
		{name: "api_key", kind: kindSecret, doc: "Its own key."},
	},
	shorthand: "model",
}

var mcpBlock = block{
	name:  "mcp.NAME",
	whole: true,
	keys: []key{
		{name: "command", list: true, doc: "The program to start. Without `args`, a single value is split as a shell would."},
		{name: "args", list: true, doc: "Its arguments."},
		{name: "env", kind: kindSecrets, doc: "Its variables."},
		{name: "url", kind: kindURL, doc: "A streamable HTTP endpoint, in place of `command`."},
		{name: "headers", kind: kindSecrets, doc: "Sent to `url`."},
		{name: "trusted", kind: kindWord, list: true, doc: "Its tools that run without approval."},
	},
}

var scheduleBlock = block{
	name: "schedules[]",
	keys: []key{
		{name: "name", kind: kindWord, required: true, doc: "Unique; firings are recorded under it."},
		{name: "cron", kind: kindWord, required: true, doc: "Five fields, or `@hourly`, `@daily`, `@every 10m` and the like."},
		{name: "timezone", kind: kindWord, filled: true, doc: "Such as `Europe/Berlin`. Default: the server's."},
		{name: "channel", kind: kindWord, required: true, doc: "The channel whose agent and policy apply."},
		{name: "chat", kind: kindWord, filled: true, doc: "Where the result goes. Default: the channel's `home_channel`."},
		{name: "prompt", doc: "Sent to the agent."},
		{name: "command", kind: kindScript, doc: "Run as by `/run`, in place of `prompt`."},
	},
}
