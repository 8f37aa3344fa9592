package config

import (
	"cmp"
	"strings"
)

func (l *loader) schedules(cfg *Config, list *Value) []Schedule {
	var all []Schedule
	seen := map[string]bool{}
	for _, v := range list.Items() {
		s := Schedule{Next: timetable(v.Get("cron"), v.Get("timezone"))}
		l.decode(v, &s, Platform{})
		s.Prompt, s.Command = strings.TrimSpace(s.Prompt), strings.TrimSpace(s.Command)
		if s.Name != "" && seen[s.Name] {
			v.Get("name").Errorf("another schedule is named %s; rename one", v.Get("name").quoted())
		}
		seen[s.Name] = true
		if (s.Prompt == "") == (s.Command == "") {
			v.Errorf("a schedule needs exactly one of prompt and command")
		}
		if ch := cfg.Channel(s.Channel); ch != nil {
			if s.Chat = cmp.Or(spell(ch.Platform.SpellChat, s.Chat), ch.HomeChannel); s.Chat == "" {
				v.Errorf("a schedule needs the key chat, or a home_channel on its channel")
			}
		} else if s.Channel != "" {
			v.Get("channel").Errorf("unknown channel %s; %s", v.Get("channel").quoted(), cfg.suggestChannel(s.Channel))
		}
		all = append(all, s)
	}
	return all
}
