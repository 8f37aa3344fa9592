package config

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

func scheduleOf(t *testing.T, line, zone string) func(time.Time) time.Time {
	t.Helper()
	var findings Findings
	v := ParseYAML("", fmt.Appendf(nil, "{cron: %q, timezone: %q}", line, zone), &findings)
	next := timetable(v.Get("cron"), v.Get("timezone"))
	must(t, findings.Err())
	return next
}

func TestFiringsAsTheClocksChange(t *testing.T) {
	for _, tt := range []struct {
		name, line, zone string
		times            []string // each is the firing after the one before
	}{
		{"a skipped hour", "0 2 * * *", "Europe/Berlin",
			[]string{"2026-03-28T02:00+01:00", "2026-03-29T03:00+02:00", "2026-03-30T02:00+02:00"}},
		{"a repeated hour", "30 2 * * *", "Europe/Berlin",
			[]string{"2026-10-24T02:30+02:00", "2026-10-25T02:30+02:00", "2026-10-26T02:30+01:00"}},
		{"half an hour skipped", "15 2 * * *", "Australia/Lord_Howe",
			[]string{"2026-10-03T02:15+10:30", "2026-10-04T02:30+11:00", "2026-10-05T02:15+11:00"}},
		{"a skipped midnight", "@daily", "America/Havana",
			[]string{"2026-03-07T00:00-05:00", "2026-03-08T01:00-04:00", "2026-03-09T00:00-04:00"}},
		{"skipped times fire as one", "0,30 2,3 * * *", "Europe/Berlin",
			[]string{"2026-03-28T03:30+01:00", "2026-03-29T03:00+02:00", "2026-03-29T03:30+02:00"}},
		{"hourly through a repeated hour", "30 * * * *", "Europe/Berlin",
			[]string{"2026-10-25T02:30+02:00", "2026-10-25T02:30+01:00", "2026-10-25T03:30+01:00"}},
		{"hourly through a skipped hour", "30 * * * *", "Europe/Berlin",
			[]string{"2026-03-29T01:30+01:00", "2026-03-29T03:30+02:00"}},
		{"the end of a leap year", "0 12 * * *", "Europe/Berlin",
			[]string{"2040-12-30T12:00+01:00", "2040-12-31T12:00+01:00", "2041-01-01T12:00+01:00"}},
		{"years ahead", "0 12 29 2 *", "America/New_York", []string{"2040-02-29T12:00-05:00", "2044-02-29T12:00-05:00"}},
		{"an interval", "@every 2h", "Europe/Berlin", []string{"2026-03-29T01:00+01:00", "2026-03-29T04:00+02:00"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			const layout = "2006-01-02T15:04-07:00"
			next := scheduleOf(t, tt.line, tt.zone)
			for i, want := range tt.times[1:] {
				after, err := time.Parse(layout, tt.times[i])
				must(t, err)
				equal(t, next(after).Format(layout), want)
			}
		})
	}
}

// The oracle watches the wall clock minute by minute, and fires when it first reaches each day's time.
func TestADailyScheduleFiresOnceADayInEveryZone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{
		"Europe/Berlin", "Europe/Dublin", "America/New_York", "America/Havana", "America/Santiago", "America/Nuuk",
		"America/St_Johns", "Asia/Beirut", "Africa/Cairo", "Africa/Casablanca", "Australia/Lord_Howe",
		"Pacific/Chatham", "Antarctica/Troll",
	} {
		zone, err := time.LoadLocation(name)
		must(t, err)
		wall := func(t time.Time) time.Time {
			_, offset := t.In(zone).Zone()
			return t.UTC().Add(time.Duration(offset) * time.Second)
		}
		for range 20 {
			_, change := time.Date(2024+random.IntN(2), time.Month(1+random.IntN(12)), 1, 0, 0, 0, 0, zone).ZoneBounds()
			due := wall(change).Add(time.Duration(random.IntN(17)-8)*15*time.Minute).AddDate(0, 0, -1)
			line := fmt.Sprintf("%d %d * * *", due.Minute(), due.Hour())
			next := scheduleOf(t, line, name)
			now := change.Add(-36 * time.Hour)
			for range 3 {
				asked := []time.Time{now}
				for ; wall(now).Before(due); now = now.Add(time.Minute) {
					if random.IntN(50) == 0 { // a restart may ask at any moment
						asked = append(asked, now.Add(time.Duration(random.Int64N(int64(time.Minute)))))
					}
				}
				for _, after := range asked {
					if got := next(after); !got.Equal(now) {
						t.Fatalf("%q in %s after %v: got %v, want %v", line, name, after.In(zone), got, now.In(zone))
					}
				}
				due = due.AddDate(0, 0, 1)
			}
		}
	}
}

func TestSevenIsSunday(t *testing.T) {
	for field, want := range map[string]string{
		"7": "0", "0": "0", "1,7": "01", "5-7": "056", "fri-7": "056", "Fri-Sun": "056", "0-7": "0123456", "7-7": "0",
		"1-7/2": "0135", "2-7/2": "246", "7-2": "012", "sun-sun": "0", "*/2": "0246", "3,6-7": "036",
	} {
		next, got := scheduleOf(t, "0 4 * * "+field, "UTC"), ""
		sunday := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
		for at := next(sunday); at.Before(sunday.AddDate(0, 0, 7)); at = next(at) {
			got += fmt.Sprint(int(at.Weekday()))
		}
		if got != want {
			t.Errorf("%s fires on days %s, want %s", field, got, want)
		}
	}
	for _, field := range []string{"8", "5-8", "8-7", "1-7/0", "1-7/x", "x-7", "1,8-7"} {
		var findings Findings
		v := ParseYAML("", []byte("cron: 0 4 * * "+field), &findings)
		if timetable(v.Get("cron"), v.Get("timezone")); findings.Err() == nil {
			t.Errorf("%s was taken", field)
		}
	}
}
