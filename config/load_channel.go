package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A channelLoader resolves channels against what they all share.
type channelLoader struct {
	*loader
	agents    []string
	isAgent   map[string]bool
	inherited policy
}

func (l *loader) channels(cfg *Config, root *Value) {
	c := channelLoader{loader: l, isAgent: map[string]bool{}, inherited: l.topPolicy(cfg, root)}
	for _, a := range cfg.Agents {
		c.agents, c.isAgent[a.Key] = append(c.agents, a.Key), true
	}
	blank := func(name Platform) *Value {
		return &Value{Key: string(name), shape: mapping, block: &channelBlock, src: root.src}
	}
	cfg.Terminal = c.channel(blank(Terminal), Terminal)
	cfg.Terminal.Shell.Allow, cfg.Terminal.Shell.AutoApprove = true, false

	named := root.Get("channels")
	limitHeirs(named, root.Get("permissions"), root.Get("sandbox"), root.Get("commands"), c.inherited.written)
	bots := map[Connection]string{}
	for _, v := range named.Entries() {
		platform := platformOf(v)
		if platform == Console && !cfg.Gateway.ControlPlane {
			l.findings.Warnf(v.keyPos, "the console is not served while gateway.control_plane is false")
			continue
		}
		ch := c.channel(v, platform)
		cfg.Channels = append(cfg.Channels, ch)
		if other, ok := bots[ch.Connection]; ok && ch.Disabled == "" && platform != "" {
			l.findings.Warnf(v.keyPos, "channels %s and %s are the same bot, and will compete for its messages; give each its own token", other, ch.Name)
		}
		bots[ch.Connection] = ch.Name
	}
	if cfg.Gateway.ControlPlane && cfg.Channel(string(Console)) == nil {
		console := c.channel(blank(Console), Console)
		console.Shell.Allow, console.Shell.AutoApprove = l.main == nil, false
		cfg.Channels = append(cfg.Channels, console)
	}
}

// lacksPlatform reports, with a warning, a channel on a platform that only PraisonAI has.
func lacksPlatform(v *Value) bool {
	name := v.Key
	if v.IsMapping() {
		name = cmp.Or(v.Get("platform").text, name)
	}
	lacks := slices.Contains([]string{"agentmail", "linear", "signal", "webhook"}, name)
	if lacks {
		v.src.findings.Warnf(v.keyPos, "the PraisonAI platform %s is not supported, so channel %s is left out", name, v.name())
	}
	return lacks
}

func platformOf(v *Value) Platform {
	var platform Platform
	if p := v.Get("platform"); p.Present() {
		platform = Platform(p.Enum(platforms...))
	} else if name := strings.ToLower(v.Key); slices.Contains(platforms, name) {
		platform = Platform(name)
	} else {
		v.src.findings.Errorf(v.keyPos, "channel %q needs the key platform, or a platform's name; %s", v.name(), Suggest(name, platforms))
	}
	switch {
	case !onlyOf(v.Key, lower+upper+digits+"_-.") || strings.HasPrefix(v.Key, ".") || len(v.Key) > maxShown:
		v.src.findings.Errorf(v.keyPos, "a channel's name is up to %d letters, digits, dots, dashes and underscores", maxShown)
	case v.Key == string(Terminal):
		v.src.findings.Errorf(v.keyPos, "the name terminal is taken by `gateway run` and `gateway chat`; choose another")
	case platform != "" && (platform == Console) != (v.Key == string(Console)):
		v.src.findings.Errorf(v.keyPos, "the name console is for the built-in console, and the console can have no other")
	}
	return platform
}

// approvalVariables returns the fallbacks of approval_channel and approval_users.
func approvalVariables(p Platform) (chat, users string) {
	switch p {
	case Slack:
		return "SLACK_APPROVAL_CHANNEL", "SLACK_APPROVERS"
	case Telegram:
		return "TELEGRAM_CHAT_ID", "TELEGRAM_APPROVERS"
	case Discord:
		return "DISCORD_APPROVAL_CHANNEL", "DISCORD_APPROVERS"
	}
	return "", ""
}

func (c channelLoader) channel(v *Value, platform Platform) *Channel {
	for _, child := range v.children {
		if only := child.key.platform; only != "" && only != platform && platform != "" {
			c.findings.Warnf(child.keyPos, "%s is for %s, and has no effect on %s", child.Key, only, platform)
		}
	}
	disabled := c.complete(v, platform)
	ch := &Channel{
		Name:            v.Key,
		Connection:      connection(v, platform),
		Disabled:        disabled,
		Routes:          map[string]string{},
		Owner:           person(v.Get("owner_user_id"), platform),
		AllowedUsers:    people(v.Get("allowed_users"), platform),
		AllowedChannels: chats(v.Get("allowed_channels"), platform),
		UnknownUsers:    UnknownUserPolicy(v.Get("unknown_user_policy").choice()),
		GroupPolicy:     GroupPolicy(v.Get("group_policy").choice()),
		HomeChannel:     spellChat(v.Get("home_channel").Text(), platform),
		Shell: Shell{
			Allow:               v.Get("allow_shell").Bool(),
			AutoApprove:         v.Get("auto_approve_shell").Bool(),
			AcknowledgeExposed:  v.Get("auto_approve_shell_acknowledge_exposed").Bool(),
			AutoApproveReadOnly: v.Get("auto_approve_readonly").Bool(),
			Timeout:             v.Get("shell_timeout").duration(),
		},
		Origin: Origin{Block: v.keyPos, Keys: maps.Clone(c.inherited.origin.Keys)},
	}
	if ch.GroupPolicy == "all" {
		ch.GroupPolicy = RespondAll
	}
	if platform == Console || platform == Terminal {
		ch.Owner = Operator
	}
	ch.Approval = c.approval(v, platform, ch.Origin)
	ch.Origin.add("", v)
	for _, route := range v.Get("routing").Entries() {
		ch.Routes[route.Key] = c.agentKey(route)
	}
	for _, item := range v.Get("bindings").Items() {
		ch.Bindings = append(ch.Bindings, c.binding(item, platform))
	}
	c.applyPolicy(ch, v, c.inherited)
	return ch
}

func (c channelLoader) approval(v *Value, platform Platform, origin Origin) Approval {
	chat, users := approvalVariables(platform)
	c.fallBack(v, "approval_users", users)
	// The ladder tries other keys before these two variables, so they stay apart.
	late := func(name, variable string) string {
		text := c.vars.get(variable)
		if text == "" || v.Get(name).text != "" {
			return ""
		}
		origin.Keys[variable] = Pos{File: "$" + variable}
		return c.outside(v.block, name, text, layerEnv, "$"+variable).text
	}
	a := Approval{
		Mode:          ApprovalMode(v.Get("approval_mode").choice()),
		Chat:          spellChat(v.Get("approval_channel").Text(), platform),
		EnvChat:       late("approval_channel", chat),
		Users:         people(v.Get("approval_users"), platform),
		Timeout:       v.Get("approval_timeout").duration(),
		Quorum:        v.Get("approval_quorum").number(),
		Self:          v.Get("approval_self").Bool(),
		WebhookURL:    v.Get("approval_webhook_url").Text(),
		EnvWebhookURL: late("approval_webhook_url", "APPROVAL_WEBHOOK_URL"),
		WebhookSecret: v.Get("approval_webhook_secret").secret(),
		NotifyURL:     v.Get("approval_notify_url").Text(),
		HTTPHost:      v.Get("approval_http_host").Text(),
		HTTPPort:      v.Get("approval_http_port").number(),
	}
	if a.Users.Set && len(a.Users.List) == 0 {
		v.Get("approval_users").Warnf("approval_users is empty, so nobody can approve in chat")
	}
	return a
}
