package config

import (
	"cmp"
	"strings"
)

func schedules(cfg *Config, list *Value) []Schedule {
	var all []Schedule
	var known []string
	channels := map[string]*Channel{}
	for _, ch := range cfg.Channels {
		known, channels[ch.Name] = append(known, ch.Name), ch
	}
	seen := map[string]bool{}
	for _, v := range list.Items() {
		s := Schedule{
			Name:    v.Get("name").Text(),
			Channel: v.Get("channel").Text(),
			Chat:    v.Get("chat").Text(),
			Prompt:  strings.TrimSpace(v.Get("prompt").Text()),
			Command: strings.TrimSpace(v.Get("command").Text()),
			Cron:    v.Get("cron").Text(),
			Next:    timetable(v.Get("cron"), v.Get("timezone")),
		}
		if s.Name != "" && seen[s.Name] {
			v.Get("name").Errorf("another schedule is named %s; rename one", v.Get("name").quoted())
		}
		seen[s.Name] = true
		if (s.Prompt == "") == (s.Command == "") {
			v.Errorf("a schedule needs exactly one of prompt and command")
		}
		if ch := channels[s.Channel]; ch != nil {
			if s.Chat = cmp.Or(spell(ch.Platform.SpellChat, s.Chat), ch.HomeChannel); s.Chat == "" {
				v.Errorf("a schedule needs the key chat, or a home_channel on its channel")
			}
		} else if s.Channel != "" {
			v.Get("channel").Errorf("unknown channel %s; %s", v.Get("channel").quoted(), Suggest(s.Channel, known))
		}
		all = append(all, s)
	}
	return all
}
