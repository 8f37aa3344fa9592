package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gateway/test/rig"
	"gateway/test/sim"
)

// These scenarios time work that nobody watches.

// jobs times starting, listing, reading and stopping jobs, while many of them run.
func (b *bench) jobs() {
	const script = "seq 5000; sleep 600"
	s := b.team("permissions: {allow: [seq *, sleep *]}")
	type job struct{ id, user string }
	start := func(int) job {
		user, mark := s.newcomer(), s.chat.Mark()
		s.chat.Say(sim.Message{From: user, Text: "!run --background " + script})
		return job{rig.RequestID(s.await(mark, s.chat.DM(user), "apr-").Text), user}
	}
	var jobs []job
	n := 3 * rounds * b.scale
	what := fmt.Sprintf("%d jobs: ", n)
	report(what+"start one", repeat(n, func(i int) time.Duration {
		time.Sleep(80 * time.Millisecond)
		return timed(func() { jobs = append(jobs, start(i)) })
	}).median())
	time.Sleep(2 * time.Second) // until each has stored its last lines

	tell := func(j job, text, reply string) time.Duration {
		mark, began := s.chat.Mark(), time.Now()
		s.chat.Say(sim.Message{From: j.user, Text: text})
		return s.await(mark, s.chat.DM(j.user), reply).Time.Sub(began)
	}
	list := repeat(n, func(i int) time.Duration { return tell(jobs[i], "!jobs", jobs[i].id) })
	report(what+"list", list.median(), s.cliMedian("jobs", "list"), s.getMedian("/api/jobs"))
	tail := repeat(n, func(i int) time.Duration { return tell(jobs[i], "!tail "+jobs[i].id, "5000") })
	report(what+"tail", tail.median(), s.cliMedian("jobs", "tail", jobs[0].id), s.getMedian("/api/jobs/"+jobs[0].id))
	report(what+"the Running page", "", "", s.getMedian("/running"))
	report(what+"memory", pss(s.pid()))

	time.Sleep(4 * time.Second) // for each chat's rate
	var medians []any
	for _, stop := range []func(job){
		func(j job) { s.chat.Say(sim.Message{From: j.user, Text: "!stop " + j.id}) },
		func(j job) { s.cli("jobs", "stop", j.id) },
		func(j job) { s.post("/api/jobs/"+j.id+"/stop", "") },
	} {
		medians = append(medians, repeat(rounds, func(int) time.Duration {
			j, mark, began := jobs[0], s.chat.Mark(), time.Now()
			jobs = jobs[1:]
			stop(j)
			return s.await(mark, s.chat.DM(j.user), "has ended").Time.Sub(began)
		}).median())
	}
	report(what+"stop, until its result", medians...)
}

// alerts times a group of alerts from Alertmanager, until its post and its diagnosis.
func (b *bench) alerts() {
	const group = "C00000007"
	s := b.team(fmt.Sprintf("hooks: [{path: alerts, auth: %s, format: alertmanager, deliver_to: 'chat:%s', message: Why}]", hookToken, group))
	s.play()
	n := 10 * b.scale
	notification := func() string {
		name := word()
		alerts := several(n, func(int) string {
			return fmt.Sprintf(`{"status": "firing", "labels": {"alertname": %q, "instance": %q}, "annotations": {"summary": %q}, "startsAt": %q}`,
				name, word(), sentence(), time.Now().Format(time.RFC3339))
		})
		return fmt.Sprintf(`{"groupKey": %q, "status": "firing", "commonLabels": {"alertname": %[1]q}, "alerts": [%s]}`, name, strings.Join(alerts, ","))
	}
	var toPost, toDiagnosis timings
	toAck := repeat(rounds, func(int) time.Duration {
		time.Sleep(4 * time.Second) // for the chat's rate
		body, mark, began := notification(), s.chat.Mark(), time.Now()
		check(s.callWith(hookToken, "POST", "/hooks/alerts", "application/json", body).Body.Close())
		took := time.Since(began)
		toPost = append(toPost, s.await(mark, group, "").Time.Sub(began))
		toDiagnosis = append(toDiagnosis, s.await(mark, group, "All done").Time.Sub(began))
		return took
	})
	file := filepath.Join(s.site.Dir, "alerts.json")
	check(os.WriteFile(file, []byte(notification()), 0o600))
	what := fmt.Sprintf("%d alerts: ", n)
	report(what+"hooks test; acknowledged", "", s.cliMedian("hooks", "test", "alerts", file), toAck.median())
	report(what+"until the post", "", "", toPost.median())
	report(what+"until the diagnosis", "", "", toDiagnosis.median())
}

const hookToken = "bench-hook-token-0123456789"
