package config

import (
	"cmp"
	"strings"
)

func (c channelLoader) agentKey(v *Value) string {
	if v.text != "" && !c.isAgent[v.text] {
		v.Errorf("%s names unknown agent %s; define it under agents, or %s", v.name(), v.quoted(), Suggest(v.text, c.agents))
	}
	return v.text
}

func (c channelLoader) binding(v *Value, platform Platform) Binding {
	b := Binding{
		Agent:      c.agentKey(v.Get("agent")),
		Peer:       person(v.Get("peer"), platform),
		Role:       v.Get("role").Text(),
		ChannelID:  spell(platform.SpellChat, v.Get("channel_id").Text()),
		Account:    v.Get("account").Text(),
		ChatType:   v.Get("chat_type").choice(),
		Priority:   v.Get("priority").number(),
		Untrusted:  v.Get("trust").choice() == "untrusted",
		AllowTools: names(v.Get("allow_tools")),
		DenyTools:  v.Get("deny_tools").Strings(),
		Pos:        v.Pos,
	}
	if b.Role != "" {
		prefix := cmp.Or(platform.GroupPrefix, "role:")
		b.Role = prefix + strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(b.Role, "role:"), "group:"))
	}
	return b
}

func names(v *Value) IDs { return IDs{Set: v.Present(), List: v.Strings()} }

func (l *loader) people(v *Value, platform Platform) IDs {
	ids := IDs{Set: v.Present()}
	for _, item := range v.Items() {
		for _, other := range l.opts.Platforms {
			prefix := other.GroupPrefix
			if prefix != "" && prefix != platform.GroupPrefix && platform.Name != "" && strings.HasPrefix(item.text, prefix) {
				item.Warnf("%s matches nobody on %s; %s is for %s", item.quoted(), platform.Name, prefix, other.Title)
			}
		}
		ids.List = append(ids.List, person(item, platform))
	}
	return ids
}

func person(v *Value, platform Platform) string {
	if v.text == "*" || strings.HasPrefix(v.text, "@") {
		v.Warnf("%s matches nobody, since people are named by id; a refused sender's id is in the log, and /whoami shows one's own", v.quoted())
	}
	return spell(platform.SpellUser, v.text)
}

func chats(v *Value, platform Platform) IDs {
	ids := names(v)
	for i, id := range ids.List {
		ids.List[i] = spell(platform.SpellChat, id)
	}
	return ids
}
