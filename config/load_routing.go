package config

import (
	"slices"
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
		ChannelID:  spellChat(v.Get("channel_id").Text(), platform),
		Account:    v.Get("account").Text(),
		ChatType:   v.Get("chat_type").choice(),
		Priority:   v.Get("priority").number(),
		Untrusted:  v.Get("trust").choice() == "untrusted",
		AllowTools: names(v.Get("allow_tools")),
		DenyTools:  v.Get("deny_tools").Strings(),
		Pos:        v.Pos,
	}
	if b.Role != "" {
		prefix := "role:"
		if platform == Slack {
			prefix = "group:"
		}
		b.Role = prefix + strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(b.Role, "role:"), "group:"))
	}
	return b
}

func names(v *Value) IDs { return IDs{Set: v.Present(), List: v.Strings()} }

func people(v *Value, platform Platform) IDs {
	ids := IDs{Set: v.Present()}
	for _, item := range v.Items() {
		if prefix, _, ok := strings.Cut(item.text, ":"); ok && platform != "" &&
			(prefix == "role" && platform != Discord || prefix == "group" && platform != Slack) {
			item.Warnf("%s matches nobody on %s; role: is for Discord and group: for Slack", item.quoted(), platform)
		}
		ids.List = append(ids.List, person(item, platform))
	}
	return ids
}

func person(v *Value, platform Platform) string {
	if v.text == "*" || strings.HasPrefix(v.text, "@") {
		v.Warnf("%s matches nobody, since people are named by id; a refused sender's id is in the log, and /whoami shows one's own", v.quoted())
	}
	return spellID(v.text, platform)
}

// spellID writes a person's id as the platform reports it.
func spellID(id string, platform Platform) string {
	if platform == Email {
		return strings.ToLower(id)
	}
	return spellChat(id, platform)
}

// spellChat does the same for a chat, which on WhatsApp is a number of bare digits.
func spellChat(id string, platform Platform) string {
	if platform == WhatsApp && strings.HasPrefix(id, "+") && onlyOf(id, digits+"+-() .") {
		return string(slices.DeleteFunc([]byte(id), func(c byte) bool { return c < '0' || c > '9' }))
	}
	return id
}

func chats(v *Value, platform Platform) IDs {
	ids := names(v)
	for i, id := range ids.List {
		ids.List[i] = spellChat(id, platform)
	}
	return ids
}
