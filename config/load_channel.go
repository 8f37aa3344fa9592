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
	soleAgent string // what PraisonAI's routes call the agent of a config that has no `agents`
	inherited policy
}

func (l *loader) channels(cfg *Config, root *Value) {
	c := channelLoader{loader: l, isAgent: map[string]bool{}, inherited: l.topPolicy(cfg, root)}
	for _, a := range cfg.Agents {
		c.agents, c.isAgent[a.Key] = append(c.agents, a.Key), true
	}
	if !root.Get("agents").Present() {
		c.soleAgent = cmp.Or(root.Get("agent").Get("name").text, "assistant")
	}
	builtin := func(name string) *Channel {
		return c.channel(&Value{Key: name, shape: mapping, block: &channelBlock, src: root.src}, Builtin(name))
	}
	cfg.Terminal = builtin(Terminal)
	cfg.Terminal.Shell.Allow, cfg.Terminal.Shell.AutoApprove = true, false

	named := root.Get("channels")
	limitInheritance(named, root.Get("permissions"), root.Get("sandbox"), root.Get("commands"), root.Get("approvals"), c.inherited.written)
	for _, v := range named.Entries() {
		platform := c.platformOf(v)
		if platform.Name == Console && !cfg.Gateway.ControlPlane {
			l.findings.Warnf(v.keyPos, "the console is not served while gateway.control_plane is false")
			continue
		}
		ch := c.channel(v, platform)
		twin := slices.IndexFunc(cfg.Channels, func(other *Channel) bool { return other.Connection.Equal(ch.Connection) })
		if twin >= 0 && ch.Disabled == "" && platform.Name != "" {
			l.findings.Warnf(v.keyPos, "channels %s and %s are the same bot, and will compete for its messages; give each its own token", cfg.Channels[twin].Name, ch.Name)
		}
		cfg.Channels = append(cfg.Channels, ch)
	}
	if cfg.Gateway.ControlPlane && cfg.Channel(Console) == nil {
		console := builtin(Console)
		console.Shell.Allow, console.Shell.AutoApprove = !l.namesChannel, false
		cfg.Channels = append(cfg.Channels, console)
	}
}

// platformOf returns a channel's platform, which has no name if it is not known.
func (c channelLoader) platformOf(v *Value) (platform Platform) {
	known := append(slices.Clone(c.opts.Platforms), Builtin(Console))
	var names []string
	for _, p := range known {
		names = append(names, p.Name)
	}
	name := strings.ToLower(v.Key)
	if p := v.Get("platform"); p.Present() {
		name = p.Enum(names...)
	} else if !slices.Contains(names, name) {
		c.findings.Errorf(v.keyPos, "channel %q needs the key platform, or a platform's name; %s", v.name(), Suggest(name, names))
	}
	if i := slices.Index(names, name); i >= 0 {
		platform = known[i]
	}
	switch {
	case !onlyOf(v.Key, lower+upper+digits+"_-.") || strings.HasPrefix(v.Key, ".") || len(v.Key) > maxShown:
		v.src.findings.Errorf(v.keyPos, "a channel's name is up to %d letters, digits, dots, dashes and underscores", maxShown)
	case v.Key == Terminal:
		v.src.findings.Errorf(v.keyPos, "the name terminal is taken by `gateway run` and `gateway chat`; choose another")
	case platform.Name != "" && (platform.Name == Console) != (v.Key == Console):
		v.src.findings.Errorf(v.keyPos, "the name console is for the built-in console, and the console can have no other")
	}
	return platform
}

func (c channelLoader) channel(v *Value, platform Platform) *Channel {
	for _, child := range v.children {
		if only := child.key.platform; only != "" && only != platform.Name && platform.Name != "" {
			c.findings.Warnf(child.keyPos, "%s is for %s, and has no effect on %s", child.Key, only, platform.Name)
		}
	}
	disabled := c.complete(v, platform)
	c.fallBack(v, "approval_users", platform.ApproversVariable)
	ch := &Channel{
		Name: v.Key, Platform: platform, Connection: connection(v, platform), Disabled: disabled, Servers: c.knownServers,
		Routes: map[string]string{}, Origin: Origin{Block: v.keyPos, Keys: maps.Clone(c.inherited.origin.Keys)},
	}
	c.decode(v, ch, platform)
	ch.Connection.APIURL = strings.TrimRight(ch.Connection.APIURL, "/")
	if ch.GroupPolicy == "all" {
		ch.GroupPolicy = RespondAll
	}
	if platform.Name == Console || platform.Name == Terminal {
		ch.Owner = Operator
	}
	ch.Origin.add("", v)
	c.completeApproval(ch, v)
	for _, route := range v.Get("routing").Entries() {
		ch.Routes[route.Key] = c.agentKey(route)
	}
	for _, item := range v.Get("bindings").Items() {
		ch.Bindings = append(ch.Bindings, c.binding(item, platform))
	}
	c.applyPolicy(ch, v, c.inherited)
	return ch
}

func (c channelLoader) completeApproval(ch *Channel, v *Value) {
	fromVariable := func(name, variable string) string {
		text := c.vars.get(variable)
		if text == "" || v.Get(name).text != "" {
			return ""
		}
		ch.Origin.Keys[variable] = Pos{File: "$" + variable}
		return c.outside(v.block, name, text, layerEnv, "$"+variable).text
	}
	a := &ch.Approval
	a.EnvChat = fromVariable("approval_channel", ch.Platform.ChatVariable)
	a.EnvWebhookURL = fromVariable("approval_webhook_url", webhookVariable)
	c.followWebhookVariable(ch, v)
	if a.Users.Set && len(a.Users.List) == 0 {
		v.Get("approval_users").Warnf("approval_users is empty, so nobody can approve in chat")
	}
}

const webhookVariable = "APPROVAL_WEBHOOK_URL"

// followWebhookVariable selects the webhook for a channel that says nothing else of who approves.
func (c channelLoader) followWebhookVariable(ch *Channel, v *Value) {
	a, url := &ch.Approval, c.vars.get(webhookVariable)
	inUse := a.WebhookURL == url || a.WebhookURL == "" && a.Mode == ModeWebhook
	if url == "" || inUse || ch.Platform.Name == Console || ch.Platform.Name == Terminal {
		return
	}
	for _, key := range []string{"approval_webhook_url", "approval_mode", "approval_channel", "approval_users", "owner_user_id", ch.Platform.ChatVariable} {
		if pos := ch.Origin.Of(key); pos.File != "" {
			c.findings.Warnf(pos, "%s is not used on channel %s, which has %s; the variable takes `approval_mode: webhook` "+
				"and no approval_webhook_url", webhookVariable, v.name(), key)
			return
		}
	}
	a.Mode, ch.Origin.Keys["approval_mode"] = ModeWebhook, Pos{File: "$" + webhookVariable}
}

func (c channelLoader) agentKey(v *Value) string {
	if v.text != "" && v.text == c.soleAgent {
		return DefaultAgent
	}
	if v.text != "" && !c.isAgent[v.text] {
		v.Errorf("%s names unknown agent %s; define it under agents, or %s", v.name(), v.quoted(), Suggest(v.text, c.agents))
	}
	return v.text
}

func (c channelLoader) binding(v *Value, platform Platform) Binding {
	b := Binding{Untrusted: v.Get("trust").choice() == "untrusted", Pos: v.Pos}
	c.decode(v, &b, platform)
	b.Agent = c.agentKey(v.Get("agent"))
	if b.Role != "" {
		prefix := cmp.Or(platform.GroupPrefix, "role:")
		b.Role = prefix + strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(b.Role, "role:"), "group:"))
	}
	return b
}
