package config

import (
	"cmp"
	"strings"
	"time"
	_ "time/tzdata" // a container often has no zone files

	"github.com/robfig/cron/v3"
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

func timetable(spec, zone *Value) func(time.Time) time.Time {
	location, err := time.LoadLocation(cmp.Or(zone.text, "Local"))
	if err != nil {
		zone.want("a time zone such as Europe/Berlin or UTC")
		location = time.UTC
	}
	if spec.text == "" {
		return nil
	}
	if strings.Contains(spec.text, "TZ=") {
		spec.Errorf("cron cannot name a time zone; use the key timezone")
		return nil
	}
	schedule, err := cron.ParseStandard(spec.text)
	if err != nil {
		spec.want(`five fields (minute, hour, day, month, weekday 0-6) such as "0 9 * * mon-fri", or @daily and the like`)
		return nil
	}
	next := func(after time.Time) time.Time { return schedule.Next(after.In(location)) }
	if next(time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		spec.Errorf("cron %s names a day that never comes", spec.quoted())
	}
	return next
}
