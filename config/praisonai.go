package config

import (
	"cmp"
	"slices"
	"strings"
)

// This file rewrites the shapes that only PraisonAI's files have into ours, before a layer is
// checked. Values keep their positions, so a finding still points at what the user wrote.

// translate gives a layer our shape. root is the block that it will be checked against.
func translate(layer *Value, root *block) {
	if layer.shape != mapping {
		return
	}
	layer.take(func(v *Value) bool { return v.Key == "$schema" || isPlainOutput(v) })
	if platforms := layer.take(func(v *Value) bool { return v.Key == "platforms" }); platforms != nil {
		addChannels(layer, platforms[0])
	}
	liftSingleBot(layer, root)
	liftHooks(layer)
	if mcp := layer.Get("mcp"); mcp.shape == mapping {
		for _, servers := range mcp.take(listsServers) {
			mcp.children = append(mcp.children, servers.children...)
		}
	}
}

// take removes the entries of a mapping that match, and returns them.
func (v *Value) take(match func(*Value) bool) (taken []*Value) {
	var kept []*Value
	for _, child := range v.children {
		if match(child) {
			taken = append(taken, child)
		} else {
			kept = append(kept, child)
		}
	}
	v.children = kept
	return taken
}

// isPlainOutput spots the `output: {format: text}` that PraisonAI's init writes, which is what we print.
func isPlainOutput(v *Value) bool {
	return v.Key == "output" && v.shape == mapping && len(v.children) == 1 && v.Get("format").text == "text"
}

// liftHooks moves gateway.hooks to the top level.
func liftHooks(layer *Value) {
	gateway := layer.Get("gateway")
	if gateway.shape != mapping {
		return
	}
	for _, inner := range gateway.take(func(v *Value) bool { return v.Key == "hooks" }) {
		if outer := layer.Get("hooks"); !outer.Given() {
			layer.set(inner)
		} else if inner.Given() {
			inner.src.findings.Errorf(inner.keyPos, "hooks are also listed on line %d; move these there", outer.keyPos.Line)
		}
	}
}

// listsServers tells PraisonAI's mcp.servers from a server that is named "servers".
func listsServers(v *Value) bool {
	isSetting := func(entry *Value) bool { return entry.Key == "command" || entry.Key == "url" }
	return v.Key == "servers" && (v.shape == null || v.shape == mapping && !slices.ContainsFunc(v.children, isSetting))
}

// liftSingleBot makes a channel of a top-level `platform` and the channel's keys beside it.
func liftSingleBot(layer *Value, root *block) {
	layer.take(func(v *Value) bool { return (v.Key == "platform" || v.Key == "token") && v.shape == null })
	platform := layer.Get("platform")
	if !platform.Present() {
		if token := layer.Get("token"); token.Present() && !namesChannel(layer) {
			token.src.findings.Errorf(token.keyPos, "token needs a platform beside it, such as `platform: telegram`")
			layer.take(func(v *Value) bool { return v == token })
		}
		return
	}
	// The channel is named after its platform, unless that is yet to be read from a variable.
	name := strings.ToLower(strings.TrimSpace(platform.text))
	if name == "" || !onlyOf(name, lower+digits+"_-") {
		name = "bot"
	}
	channel, hasAgents := root.find("channels").of, layer.Get("agents").Given()
	bot := &Value{Key: name, Pos: platform.keyPos, keyPos: platform.keyPos, src: layer.src, shape: mapping}
	bot.children = layer.take(func(v *Value) bool {
		if v.Key == "routing" { // with one agent, it has nothing to choose
			return hasAgents
		}
		misspelt := !root.knows(v.Key) && closest(v.Key, root.names()) == "" && closest(v.Key, channel.names()) != ""
		return channel.knows(v.Key) && root.find(v.Key) == nil || misspelt && !strings.HasPrefix(v.Key, "x-")
	})
	addChannels(layer, &Value{Key: "platform", Pos: bot.Pos, keyPos: bot.Pos, src: layer.src, shape: mapping, children: []*Value{bot}})
}

// addChannels adds the entries of more to the layer's channels.
func addChannels(layer, more *Value) {
	channels := layer.Get("channels")
	if !channels.Given() {
		channels = &Value{Key: "channels", Pos: more.Pos, keyPos: more.keyPos, src: more.src, shape: mapping}
		layer.set(channels)
	}
	named := map[string]*Value{}
	for _, v := range channels.Entries() {
		named[v.Key] = v
	}
	for _, v := range more.Entries() {
		if other := named[v.Key]; other != nil {
			report := v.src.findings.Warnf
			if slices.ContainsFunc(v.children, func(key *Value) bool { return setsOnlyHere(key, other) }) {
				report = v.src.findings.Errorf // it may be a restriction
			}
			report(v.keyPos, "channel %s is also defined on line %d, and that one is used; move these keys there", v.name(), other.keyPos.Line)
		} else {
			channels.children = append(channels.children, v)
		}
	}
}

// setsOnlyHere reports whether a channel's key, other than those that connect it, is not the same in the other channel.
func setsOnlyHere(key, other *Value) bool {
	return key.Key != "platform" && !strings.HasSuffix(key.Key, "token") && key.shape != null && !alike(key, other.Get(key.Key))
}

func alike(a, b *Value) bool {
	return a.Key == b.Key && a.shape == b.shape && a.text == b.text && slices.EqualFunc(a.children, b.children, alike)
}

func namesChannel(layer *Value) bool {
	return layer.shape == mapping && len(layer.Get("channels").children) > 0
}

// lacksPlatform reports, with a warning, a channel on a platform that only PraisonAI has.
func (l *loader) lacksPlatform(v *Value) bool {
	name := v.Key
	if v.IsMapping() {
		name = cmp.Or(v.Get("platform").text, name)
	}
	lacks := slices.Contains([]string{"agentmail", "linear", "signal", "webhook"}, name) &&
		!slices.ContainsFunc(l.opts.Platforms, func(p Platform) bool { return p.Name == name })
	if lacks {
		v.src.findings.Warnf(v.keyPos, "the PraisonAI platform %s is not supported, so channel %s is left out", name, v.name())
	}
	return lacks
}

// isCommandSwitch reports, with a warning, an entry under commands that is
// PraisonAI's setting for its own slash commands, and so no named command.
func isCommandSwitch(v *Value) bool {
	is := v.shape != mapping && slices.Contains([]string{"allow_shell", "expose", "include_user_scope"}, v.Key)
	if is {
		v.src.findings.Warnf(v.keyPos, "the PraisonAI key commands.%s has no effect here, since its commands/*.md files are not read", v.Key)
	}
	return is
}

// knows reports whether name is one of b's keys, or one of PraisonAI's in that place.
func (b *block) knows(name string) bool {
	return b.find(name) != nil || b.refused[name] != "" || b.ignores(name)
}

func (b *block) ignores(name string) bool {
	return b.instead[name] != "" || slices.Contains(strings.Fields(b.ignored), name)
}

// checkUnknown reports an entry that is not one of b's keys.
func checkUnknown(v *Value, b *block) {
	switch findings := v.src.findings; {
	case b.name == rootBlock.name && strings.HasPrefix(v.Key, "x-"): // a place for anchors
	case !b.knows(v.Key):
		v.refuseKey(b.remedy(v.Key))
	case v.shape == null:
	case b.refused[v.Key] != "" && v.AsksForSomething():
		findings.Errorf(v.keyPos, "the PraisonAI key %s is not supported, and ignoring it would widen access; %s", v.Key, b.refused[v.Key])
	case (v.Key == "mode" || v.Key == "whatsapp_mode") && v.text == "web":
		findings.Warnf(v.keyPos, "WhatsApp Web is not supported, so the channel needs the tokens of WhatsApp's Cloud API")
	case b.instead[v.Key] != "":
		findings.Warnf(v.keyPos, "the PraisonAI key %s has no effect here; %s", v.Key, b.instead[v.Key])
	default:
		findings.Warnf(v.keyPos, "the PraisonAI key %s has no effect here", v.Key)
	}
}

// AsksForSomething reports whether v is more than absent, blank, empty or false.
func (v *Value) AsksForSomething() bool {
	return len(v.children) > 0 || v.text != "" && !strings.EqualFold(v.text, "false")
}
