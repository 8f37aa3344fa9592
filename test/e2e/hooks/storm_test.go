package hooks_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
)

const stormSize = 1000

// storm sends alerts of as many groups, evenly over some time, while a person chats. It
// checks that the hook keeps to its limit, and returns how long each event and each answer took.
func storm(r *rig.Rig, over time.Duration) (acks, answers []time.Duration) {
	began := time.Now()
	for n := range stormSize {
		time.Sleep(time.Until(began.Add(over * time.Duration(n) / stormSize)))
		sent := time.Now()
		post(r, notification(fmt.Sprint("Alert", n), "firing", began), "202")
		if acks = append(acks, time.Since(sent)); n%100 == 0 {
			answers = append(answers, chat(r, n))
		}
	}
	r.Await(0, "max_per_hour", fmt.Sprint(stormSize-20, " in all"))
	r.Must(r.Model.AwaitCount(r.Context(), 20+len(answers)))
	turns := slices.DeleteFunc(r.Model.Requests(), func(req modelsim.Request) bool { return !req.Contains("untrusted") })
	posts := slices.DeleteFunc(r.Chat.Posts(), func(p sim.Post) bool { return p.Chat != r.Chat.Group(0) || p.Thread != "" })
	if len(turns) != 20 || len(posts) != 21 {
		r.T.Errorf("the storm made %d turns and %d posts in the chat, want 20 and 21", len(turns), len(posts))
	}
	return acks, answers
}

func chat(r *rig.Rig, n int) time.Duration {
	text, asked := fmt.Sprint("hello ", n), time.Now()
	return r.Await(r.Tell(mate, text), "echo: "+text).Time.Sub(asked)
}

func TestStormKeepsToTheLimit(t *testing.T) {
	t.Parallel()
	storm(start(t, "slack", rig.Config{Top: hook("format: alertmanager")}), 0)
}

// BenchmarkStorm takes over a minute.
func BenchmarkStorm(b *testing.B) {
	for b.Loop() {
		r := start(b, "slack", rig.Config{Top: hook("format: alertmanager")})
		var calm []time.Duration
		for n := range 10 {
			time.Sleep(time.Second) // the platform's pace for one chat
			calm = append(calm, chat(r, -n))
		}
		acks, answers := storm(r, time.Minute)
		report := func(unit string, times []time.Duration, percentile int) {
			slices.Sort(times)
			b.ReportMetric(times[len(times)*percentile/100].Seconds()*1000, unit)
		}
		report("ack-p50-ms", acks, 50)
		report("ack-p99-ms", acks, 99)
		report("calm-answer-ms", calm, 50)
		report("storm-answer-ms", answers, 50)
	}
}

func TestKillsLoseNoEventAndRepeatNoCommand(t *testing.T) {
	t.Parallel()
	r := start(t, "slack", rig.Config{Top: hook(`command: note, args: ["{n}"], session_key: one`) +
		`commands: {note: {run: 'echo "$1" >> log', ask: false}}`})
	const events = 8
	random := rand.New(rand.NewPCG(20, 1))
	for n := range events {
		body, killed := fmt.Sprintf(`{"n": "event-%d"}`, n), make(chan struct{})
		daemon := r.Daemon
		time.AfterFunc(time.Duration(random.ExpFloat64()*float64(15*time.Millisecond)), func() { daemon.Kill(); close(killed) })
		answer, _ := send(r, body)
		<-killed
		r.Start()
		if strings.HasPrefix(answer, "202") {
			post(r, body, `200 {"ok":true,"deduplicated":true}`)
		} else {
			post(r, body, "20") // it may have been stored, and its answer lost
		}
	}
	post(r, `{"n": "last"}`, "202")
	for ctx := r.Context(); !strings.Contains(r.File("log"), "last"); time.Sleep(20 * time.Millisecond) {
		r.Must(ctx.Err())
	}
	for n := range events {
		name := fmt.Sprint("event-", n)
		switch strings.Count(r.File("log"), name) {
		case 0:
			r.Await(0, "Outcome unknown", name)
		case 1:
		default:
			t.Errorf("%s ran twice: %q", name, r.File("log"))
		}
	}
}
