package config

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container often has no zone files

	"github.com/robfig/cron/v3"
)

// timetable reads a cron line and its time zone into a [Schedule.Next].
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
	fields := strings.Fields(spec.text)
	if len(fields) == 5 && fields[0] != "@every" {
		fields[4] = sevenAsSunday(fields[4])
	}
	schedule, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		spec.want(`five fields (minute, hour, day, month, weekday 0-7) such as "0 9 * * mon-fri", or @daily and the like`)
		return nil
	}
	if schedule.Next(time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		spec.Errorf("cron %s names a day that never comes", spec.quoted())
	}
	if times, ok := schedule.(*cron.SpecSchedule); ok {
		return func(after time.Time) time.Time { return nextFiring(times, after.In(location)) }
	}
	return func(after time.Time) time.Time { return schedule.Next(after.In(location)) }
}

// sevenAsSunday rewrites a list of weekdays for the parser, whose week ends at 6.
func sevenAsSunday(field string) string {
	number := func(day string) int {
		if n, err := strconv.Atoi(day); err == nil {
			return n
		}
		return slices.Index([]string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}, strings.ToLower(day))
	}
	var parts []string
	for part := range strings.SplitSeq(field, ",") {
		span, every, stepped := strings.Cut(part, "/")
		from, to, ranged := strings.Cut(span, "-")
		first, last := number(from), number(to)
		step, err := strconv.Atoi(every)
		if !stepped {
			step, err = 1, nil
		}
		switch endsOnSunday := last == 7 || first > 0 && strings.EqualFold(to, "sun"); {
		case ranged && endsOnSunday && first >= 0 && first <= 7 && err == nil && step > 0:
			for day := first; day <= 7; day += min(step, 8) {
				parts = append(parts, strconv.Itoa(day%7))
			}
		case first == 7:
			parts = append(parts, "0"+part[len(from):])
		default:
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ",")
}

// nextFiring returns the first firing after the given time, in that time's zone.
//
// A time of day that the clocks skip fires as they jump, and one that they
// repeat fires the first time. A line that runs every hour just keeps running.
// The library knows none of this, so it is asked about one UTC offset at a time.
func nextFiring(times *cron.SpecSchedule, after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	for t := after; ; {
		start, end := t.ZoneBounds()
		if !end.IsZero() && !end.After(t) { // ZoneBounds ends a leap year a day early
			end = end.Add(24 * time.Hour)
		}
		_, offset := t.Zone()
		from := start
		if _, before := start.Add(-time.Second).Zone(); times.Hour&everyHour != everyHour {
			from = start.Add(time.Duration(before-offset) * time.Second) // where the old clock left off
		}
		if from = from.Add(-time.Second); !after.Before(start) && after.After(from) {
			from = after
		}
		next := times.Next(from.In(time.FixedZone("", offset)))
		switch {
		case next.IsZero():
			return next
		case next.Before(start):
			return start
		case end.IsZero() || next.Before(end):
			return next.In(after.Location())
		}
		t = end
	}
}
