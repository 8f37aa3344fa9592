package config

import (
	"net/netip"
	"slices"
	"strings"
)

// policy is what every channel inherits, both as written and resolved.
type policy struct {
	root        *Value
	written     *Value // the environment file under the top-level environment
	permissions Permissions
	sandbox     Sandbox
	commands    []Command
	approvals   []ApprovalEntry
	environment *Environment
	origin      Origin
}

func (l *loader) topPolicy(cfg *Config, root *Value) policy {
	p := policy{root: root, written: overlay(l.environmentFile(cfg), root.Get("environment")), origin: Origin{Keys: map[string]Pos{}}}
	p.permissions = l.permissions(Permissions{}, root.Get("permissions"))
	p.sandbox = l.sandbox(root.Get("sandbox"))
	p.commands = l.commands(nil, root.Get("commands"))
	p.approvals = l.approvals(root.Get("approvals"))
	p.environment = l.environment(p.written)
	if p.environment != nil {
		root.set(l.withCompute(p.written))
	}
	shared := root.clone()
	shared.children = slices.DeleteFunc(shared.children, func(v *Value) bool { return channelBlock.find(v.Key) == nil })
	p.origin.add("", shared)
	return p
}

func (l *loader) applyPolicy(ch *Channel, v *Value, p policy) {
	ch.Permissions = l.permissions(p.permissions, v.Get("permissions"))
	ch.Sandbox, ch.Environment = p.sandbox, p.environment
	if own := v.Get("sandbox"); own.Present() {
		ch.Sandbox = l.sandbox(overlay(p.root.Get("sandbox"), own))
	}
	if own := v.Get("environment"); own.Present() {
		ch.Environment = l.environment(overlay(p.written, own))
	}
	ch.Commands = l.commands(p.commands, v.Get("commands"))
	if ch.Platform.SpellUser != nil {
		ch.Commands = slices.Clone(ch.Commands)
		for i := range ch.Commands {
			ch.Commands[i].Users = ch.Commands[i].Users.spelt(ch.Platform)
		}
	}
	for _, entry := range slices.Concat(l.approvals(v.Get("approvals")), p.approvals) {
		ch.Approvals = append(ch.Approvals, entry.spelt(ch.Platform))
	}
}

func (l *loader) permissions(inherited Permissions, v *Value) Permissions {
	var own Permissions
	l.decode(v, &own, Platform{})
	own.Deny = append(slices.Clip(inherited.Deny), own.Deny...)
	own.Ask = append(slices.Clip(inherited.Ask), own.Ask...)
	own.Allow = append(slices.Clip(inherited.Allow), own.Allow...)
	own.DenyByDefault = inherited.DenyByDefault
	if def := v.Get("default"); def.Present() {
		own.DenyByDefault = def.choice() == "deny"
	}
	return own
}

func rule(v *Value) Rule {
	words, err := splitWords(v.text)
	if err != nil {
		v.Errorf("the rule %s %v; write the plain words of one command, such as \"kubectl get *\"", v.quoted(), err)
	}
	return Rule{Text: v.text, Words: words, Pos: v.Pos}
}

func (l *loader) sandbox(v *Value) Sandbox {
	for _, item := range v.Get("write").Items() {
		l.writable = append(l.writable, writablePath{l.path(item), item})
	}
	for _, item := range v.Get("env").Items() {
		if !IsVariableName(item.text) { // not quoted, since it may be NAME=secret
			item.Errorf("an entry of sandbox.env must be the bare name of a variable, such as KUBECONFIG")
		}
		l.addVariable(item.text, l.vars.get(item.text), item.Pos)
	}
	for _, item := range v.Get("hosts").Items() {
		if _, err := netip.ParsePrefix(withoutPort(item.text)); err != nil && strings.ContainsAny(item.text, "/@ ") {
			item.want("host names, such as pypi.org, or ranges, such as 192.0.2.0/24")
		}
	}
	box := Sandbox{Off: v.off, LooseAttributes: !v.Get("guard_attributes").Bool()}
	l.decode(v, &box, Platform{})
	return box
}

// chatCommands are the built-in commands whose names no named command may take. Do not add newer ones,
// which would break a config that already uses the name. Such a config keeps it, and lint warns.
var chatCommands = []string{"help", "status", "whoami", "new", "stop", "approve", "deny", "grants", "revoke", "run", "usage", "start"}

// menuName is a command's name in Telegram's menu, which has no dashes.
func menuName(name string) string { return strings.ReplaceAll(name, "-", "_") }

func (l *loader) commands(inherited []Command, named *Value) []Command {
	if len(named.children) == 0 {
		return inherited
	}
	all := slices.Clone(inherited)
	index := make(map[string]int, len(all))
	for i, c := range all {
		index[menuName(c.Name)] = i
	}
	for _, v := range named.children {
		c := l.command(v)
		switch i, taken := index[menuName(c.Name)]; {
		case !taken:
			index[menuName(c.Name)], all = len(all), append(all, c)
		case all[i].Name == c.Name:
			all[i] = c
		default:
			l.findings.Errorf(c.Pos, "commands %s and %s differ only in dashes, which Telegram cannot tell apart; rename one", clip(all[i].Name), v.name())
		}
	}
	return all
}

func (l *loader) command(v *Value) Command {
	switch {
	case slices.Contains(chatCommands, v.Key):
		l.findings.Errorf(v.keyPos, "/%s is a built-in chat command; choose another name", v.Key)
	case len(v.Key) > 32 || !onlyOf(v.Key, lower+digits+"_-") || strings.HasPrefix(v.Key, "-"):
		l.findings.Errorf(v.keyPos, "%q cannot be a chat command; use up to 32 lower-case letters, digits, dashes and underscores", v.name())
	}
	c := Command{Name: v.Key, Pos: v.keyPos}
	l.decode(v, &c, Platform{})
	checkParams(c.Params, v.Get("params"))
	l.checkOn(v.Get("on"))
	switch cwd := v.Get("cwd"); {
	case len(c.On) == 0 && !v.Get("run").Present():
		v.Errorf("%s needs the key run", v.name())
	case len(c.On) == 0:
	case strings.HasPrefix(cwd.text, "~"):
		cwd.Errorf("cwd cannot start with ~ on a server; write the full path, or one from the server's workspace")
	default:
		c.Dir = cwd.text // it is the server's, and not relative to this file
	}
	for _, entry := range v.Get("env").Entries() {
		checkVariableName(entry)
	}
	return c
}
