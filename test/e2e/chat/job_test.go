package chat_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gateway/channels"
	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
	"gateway/test/wait"
)

// untilGo is a script that prints a line, and ends once the test makes the file "go".
const untilGo = "echo first-$((6*7)); until [ -e go ]; do sleep 0.05; done; echo last"

func letGo(r *rig.Rig) { r.Must(os.WriteFile(filepath.Join(r.Workdir, "go"), nil, 0o644)) }

// awaitTail returns once the job shows the first line of [untilGo].
func awaitTail(t *testing.T, r *rig.Rig, id string) {
	t.Helper()
	wait.Until(t, "the job's output", func() bool {
		out, _ := r.CLI("jobs", "tail", id)
		return strings.Contains(out, "first-42")
	})
}

func TestAJobHoldsNeitherItsThreadNorAWorker(t *testing.T) {
	r := start(t, "slack", rig.Config{Gateway: "max_concurrent_runs: 1", Channel: team + `allowed_channels: ["$G0", "$G1"]`})
	thread := r.Chat.Thread(r.Chat.Group(0))
	say := func(user int, text string) int {
		return r.Say(sim.Message{From: r.Chat.User(user), In: thread, Mention: true, Text: text})
	}
	mark := say(mate, "!run --background "+untilGo)
	card := r.AwaitCard(mark, "Background job: it goes on after this task, for up to 2h")
	if len(card.Buttons) != 2 {
		t.Errorf("a job's card has the buttons %v", card.Buttons)
	}
	r.Press(card, owner, "Approve")
	id := rig.RequestID(r.Await(mark, "Started in the background").Text)
	awaitTail(t, r, id)

	r.Await(say(mate, "hello"), "echo:")
	r.Await(say(mate, "!stop"), "goes on", "!stop "+id)
	r.Await(say(mate, "!jobs"), id, "shows one's output")
	r.Await(say(mate, "!tail "+id), "running as the job", "first-42")
	elsewhere := sim.Message{From: r.Chat.User(owner), In: channels.Address{Chat: r.Chat.Group(1)}, Mention: true, Text: "!tail " + id}
	if got := r.Await(r.Say(elsewhere), "first-42"); got.Chat != r.Chat.DM(r.Chat.User(owner)) {
		t.Errorf("from another chat, the output went to %s", got.Chat)
	}

	mark = r.Chat.Mark()
	letGo(r)
	if result := r.Await(mark, "Job "+id+" has ended", "last", "Exit code 0"); result.Address != thread {
		t.Errorf("the result is in %v", result.Address)
	}
	r.Await(mark, "exit code 0", "approved by")
	r.Await(say(mate, "and now"), "echo:")
	if req := asked(r, "and now"); !req.Contains("The job "+id+" has ended") || r.Model.Count() != 2 {
		t.Errorf("after %d requests, the model has %s", r.Model.Count(), req.Body)
	}
}

func TestOnlyItsRequesterAndApproversSeeOrStopAJob(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: "owner_user_id: \"$U0\"\nallowed_users: [\"$U1\", \"$U3\"]\nallow_shell: true", Top: `
commands: {wait: {run: '` + untilGo + `', background: true, ask: false}}`})
	id := rig.RequestID(r.Await(r.Tell(mate, "/wait"), "Started in the background").Text)
	awaitTail(t, r, id)
	r.Await(r.Tell(3, "/jobs"), "Nothing that you may see")
	r.Await(r.Tell(3, "/tail "+id), "You have no command or job")
	r.Await(r.Tell(3, "/stop "+id), "You have no command or job")
	r.Await(r.Tell(mate, "/wait"), "already running")
	out, _ := r.CLI("jobs", "list")
	wantContains(t, "the operator's list", out, id)

	mark := r.Tell(owner, "/stop "+id)
	r.Await(mark, "Job "+id+" has ended", "someone stopped")
	if out, code := r.CLI("jobs", "stop", id); code == 0 {
		t.Errorf("stopping it again gives %s", out)
	}
}

func TestTheModelStopsAJobOnlyForSomeoneWhoCould(t *testing.T) {
	r := start(t, "slack", rig.Config{Channel: "owner_user_id: \"$U0\"\nallowed_users: [\"$U1\", \"$U3\"]\nallow_shell: true", Top: `
commands: {wait: {run: '` + untilGo + `', background: true, ask: false}}`})
	thread := r.Chat.Thread(r.Chat.Group(0))
	say := func(user int, text string) int {
		return r.Say(sim.Message{From: r.Chat.User(user), In: thread, Mention: true, Text: text})
	}
	id := rig.RequestID(r.Await(say(mate, "!wait"), "Started in the background").Text)
	awaitTail(t, r, id)
	r.Model.Handle(func(_ context.Context, req modelsim.Request) modelsim.Reply {
		if last := req.Last(); last.Role != modelsim.User {
			return modelsim.Reply{Text: "result: " + last.Text}
		}
		return modelsim.Reply{Calls: []modelsim.Call{use("stop_job", arguments{"id": id})}}
	})

	r.Await(r.Tell(mate, "stop it"), "this conversation has no job")
	r.Await(say(3, "stop it"), "only they or an approver may stop it")
	r.Await(say(mate, "!tail "+id), "running as the job")
	mark := say(mate, "stop it")
	r.Await(mark, "result: The job is being stopped")
	r.Await(mark, "Job "+id+" has ended", "someone stopped")
}

func TestAJobEndsAtItsOwnTimeLimit(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo + "shell_timeout: 1s\njob_timeout: 2s"})
	r.Await(r.Tell(owner, "/run --background "+untilGo), "has ended", "Timed out after 2s", "first-42")
}

func TestAJobsEndWakesTheModelOnceAndWithNoApproval(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	background := func(command string) modelsim.Reply {
		return modelsim.Reply{Calls: []modelsim.Call{use("execute_command", arguments{"command": command, "background": true})}}
	}
	var job atomic.Pointer[string]
	r.Model.Handle(func(_ context.Context, req modelsim.Request) modelsim.Reply {
		switch last := req.Last(); {
		case last.Text == "build":
			return background(untilGo)
		case last.Text == "how is it going":
			return modelsim.Reply{Calls: []modelsim.Call{use("job_output", arguments{"id": *job.Load()})}}
		case last.Role == modelsim.User:
			return background("echo again")
		default:
			return modelsim.Reply{Text: "result: " + last.Text}
		}
	})
	id := rig.RequestID(r.Await(r.Tell(owner, "build"), "result: Started as the job").Text)
	awaitTail(t, r, id)
	job.Store(&id)
	r.Await(r.Tell(owner, "how is it going"), "result: The job: running", "first-42")
	r.Await(r.Tell(mate, "how is it going"), "this conversation has no job")

	mark := r.Chat.Mark()
	letGo(r)
	card := r.AwaitCard(mark, "echo again") // though the owner's own calls are auto-approved
	wantContains(t, "the woken task's card", card.Text, "build")
	r.Press(card, owner, "Approve")
	r.Await(mark, "has ended: echo again")
	r.Await(mark, "result: Started as the job")
	r.Daemon.Stop()
	if n := r.Model.Count(); n != 8 {
		t.Errorf("the model was asked %d times, want two each for three questions and one waking", n)
	}
}

func TestAJobsLongOutputBelongsToTheChatThatStartedIt(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo, Top: "agent: {tools: [read_file]}"})
	saved := regexp.MustCompile(`chat-attachments/\S+\.txt`)
	r.Model.Handle(func(_ context.Context, req modelsim.Request) modelsim.Reply {
		call := use("execute_command", arguments{"command": "seq 20000", "background": true})
		switch last := req.Last(); {
		case saved.MatchString(last.Text):
			call = use("read_file", arguments{"filepath": saved.FindString(last.Text), "offset": 12345, "limit": 1})
		case last.Text != "count":
			return modelsim.Reply{Text: "result: " + last.Text}
		}
		return modelsim.Reply{Calls: []modelsim.Call{call}}
	})
	r.Await(r.Tell(owner, "count"), "result: ", "12345")
}

func TestAPersonHasFiveJobsAndATaskCoversNone(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	for range 5 {
		r.Await(r.Tell(owner, "/run --background "+untilGo), "Started in the background")
	}
	r.Await(r.Tell(owner, "/run --background true"), "already have 5 jobs")

	play(r, run("true"), use("execute_command", arguments{"command": "echo job", "background": true}))
	mark := r.Tell(mate, "go")
	r.Press(r.AwaitCard(mark, "true"), owner, "Approve task")
	r.AwaitCard(mark, "Background job")
	letGo(r)
}

func TestUnderKillsNoJobStartsTwiceAndEachEndIsReportedOnce(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	random := rand.New(rand.NewPCG(9, 9))
	const jobs = 4
	for i := range jobs {
		r.Tell(owner, fmt.Sprintf("/run --background echo %d >> log; sleep 0.03", i))
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond) // the moment of the kill is what varies
		r.Daemon.Kill()
		r.Start()
	}
	for i := range jobs {
		r.Await(0, fmt.Sprintf("has ended: echo %d", i))
	}
	r.Await(r.Tell(owner, "hello"), "echo:")
	history := asked(r, "hello")
	for i := range jobs {
		starts := strings.Count(r.File("log"), fmt.Sprintln(i))
		if reports := strings.Count(string(history.Body), fmt.Sprintf("has ended. It ran: echo %d", i)); starts > 1 || reports != 1 {
			t.Errorf("job %d started %d times, and its end was recorded %d times", i, starts, reports)
		}
	}
}

func TestASchedulesJobGetsItsSecretAndDoesNotPileUp(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo, Top: `
commands: {sync: {run: 'printf %s "$1" > key; ` + untilGo + `', params: [{name: key}], background: true, ask: false}}
schedules: [{name: nightly, cron: "@every 1s", channel: chat, chat: "$G0", command: "/sync ${OPENAI_API_KEY}"}]`})
	awaitTail(t, r, rig.RequestID(r.Await(0, "Started in the background").Text))
	if got := r.File("key"); got != rig.ModelKey {
		t.Errorf("the job was given %q", got)
	}
	r.AwaitLog("skips a run", "nightly")
	letGo(r)
	r.Await(0, "has ended", "Exit code 0")
	if refusals := postsWith(r, "already running"); len(refusals) > 0 {
		t.Errorf("the schedule fired while its job ran: %q", refusals[0].Text)
	}
}
