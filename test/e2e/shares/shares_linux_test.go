// Package shares_test has one person, provider or file take all that it can, and checks what is left
// for the others. Each load is of a fixed size, and runs under limits on memory and file size.
package shares_test

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"gateway/channels"
	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/slacksim"
	"gateway/test/sim/telegramsim"
	"gateway/test/wait"
)

const (
	owner, flooder, bystander = 0, 1, 2

	open = "owner_user_id: \"$U0\"\nunknown_user_policy: allow\nallow_shell: true\nauto_approve_shell_acknowledge_exposed: true\n"
)

// raced reports whether the daemon has the race detector, which takes memory of its own.
func raced() bool {
	info, _ := debug.ReadBuildInfo()
	return info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func start(t *testing.T, chat sim.Platform, c rig.Config) *rig.Rig {
	t.Helper()
	t.Parallel()
	r := rig.New(t, chat)
	r.Configure(c)
	startBounded(r)
	return r
}

func startBounded(r *rig.Rig) {
	r.Start()
	r.Must(unix.Prlimit(r.Daemon.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 128 << 20, Max: 128 << 20}, nil))
	if !raced() {
		r.Must(unix.Prlimit(r.Daemon.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: 1 << 30, Max: 1 << 30}, nil))
	}
}

// procNumber returns the number after a label in one of the daemon's files in /proc.
func procNumber(r *rig.Rig, file, label string) (n int) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", r.Daemon.PID(), file))
	r.Must(err)
	_, rest, _ := strings.Cut(string(text), "\n"+label)
	_, err = fmt.Sscan(rest, &n)
	r.Must(err)
	return n
}

// hang has the model hold each request that ends in "hang", until release is called.
func hang(r *rig.Rig) (held *atomic.Int64, release func()) {
	held = &atomic.Int64{}
	released, release := context.WithCancel(r.T.Context())
	r.Model.Handle(func(ctx context.Context, q modelsim.Request) modelsim.Reply {
		if strings.Contains(q.Last().Text, "hang") {
			held.Add(1)
			select {
			case <-released.Done():
			case <-ctx.Done():
			}
		}
		return modelsim.Default(ctx, q)
	})
	return held, release
}

func inGroup(r *rig.Rig, user int, at channels.Address, text string) (id string) {
	return r.Chat.Say(sim.Message{From: r.Chat.User(user), In: at, Mention: true, Text: text})
}

func countPosts(r *rig.Rig, text string) (n int) {
	for _, p := range r.Chat.Posts() {
		if strings.Contains(p.Text, text) {
			n++
		}
	}
	return n
}

func TestOnePersonsThreadsLeaveWorkersForOthersAndForCommands(t *testing.T) {
	r := start(t, slacksim.New(), rig.Config{Gateway: "max_concurrent_runs: 16", Channel: open})
	held, release := hang(r)
	const threads = 40
	for i := range threads {
		r.Must(r.Chat.AwaitAck(r.Context(), inGroup(r, flooder, r.Chat.Thread(r.Chat.Group(i)), "hang")))
	}
	wait.Until(t, "the flood has its share", func() bool { return held.Load() >= 8 })
	r.Await(r.Tell(bystander, "hello"), "echo: hello")
	r.Await(r.Tell(flooder, "!run echo $((6*7))"), "42", "Exit code 0")
	if n := held.Load(); n != 8 {
		t.Errorf("one person has %d of 16 workers", n)
	}
	release()
	wait.Until(t, "all threads are answered", func() bool { return countPosts(r, "hang") == threads })
}

func TestAProviderThatHangsStallsNoOtherAgentCommandOrApproval(t *testing.T) {
	t.Parallel()
	r, healthy := rig.New(t, telegramsim.New()), modelsim.Start(modelsim.Options{})
	t.Cleanup(healthy.Close)
	r.Configure(rig.Config{
		Gateway: "max_concurrent_runs: 8",
		Channel: open + "auto_approve_shell: false\nbindings: [{agent: healthy, peer: \"$U2\"}]",
		Top:     fmt.Sprintf("agents:\n  hanging: {}\n  healthy: {base_url: %q, api_key: another-key}", healthy.URL()),
	})
	startBounded(r)
	held, release := hang(r)
	card := r.AwaitCard(r.Tell(owner, "run echo approved >> ran"), "echo approved")
	const crowd = 12
	for i := range crowd {
		r.Must(r.Chat.AwaitAck(r.Context(), r.Chat.Say(sim.Message{From: r.Chat.User(10 + i), Text: "hang"})))
	}
	wait.Until(t, "the provider has its share", func() bool { return held.Load() >= 6 })

	r.Await(r.Tell(bystander, "hello"), "echo: hello")
	r.Press(r.AwaitCard(r.Tell(flooder, "/run echo typed"), "echo typed"), owner, "Approve")
	r.Await(0, "typed", "Exit code 0")
	// A message that waits for the provider can be stopped, which frees its conversation.
	r.Await(r.Tell(10+crowd-1, "/stop"), "Stopped.")
	r.AwaitCard(r.Tell(10+crowd-1, "/run echo freed"), "echo freed")

	// An approved command runs at once. Only its result waits for the model.
	r.Press(card, owner, "Approve")
	wait.Until(t, "the command runs", func() bool { return r.File("ran") != "" })
	if n := held.Load(); n != 6 {
		t.Errorf("one provider has %d of 8 workers", n)
	}
	release()
	r.Await(0, "result: Exit code 0")
	wait.Until(t, "the crowd is answered", func() bool { return countPosts(r, "echo: hang") == crowd-1 })
	if ran := r.File("ran"); ran != "approved\n" {
		t.Errorf("the command wrote %q", ran)
	}
}

func TestAFloodInAGroupGetsOneNoticeAndOthersGoFirst(t *testing.T) {
	r := start(t, telegramsim.New(), rig.Config{Channel: open})
	_, release := hang(r)
	group := channels.Address{Chat: r.Chat.Group(0)}
	inGroup(r, flooder, group, "hang")
	for range 299 {
		inGroup(r, flooder, group, "flood")
	}
	r.Must(r.Chat.AwaitAck(r.Context(), inGroup(r, bystander, group, "a fair question")))
	r.Await(0, "already waiting")
	release()
	r.Await(0, "echo:", "a fair question")
	if n := countPosts(r, "already waiting"); n != 1 {
		t.Errorf("%d notices", n)
	}
	for _, q := range r.Model.Requests()[:2] {
		if strings.Contains(q.Last().Text, "flood") {
			t.Error("the flood went ahead of the bystander")
		}
	}
}

func TestStopDropsTheSendersUnsentRepliesAndNobodyElses(t *testing.T) {
	r := start(t, slacksim.New(), rig.Config{Channel: open})
	group := channels.Address{Chat: r.Chat.Group(0)}
	const flood = 60 // a minute of Slack's rate
	for range flood {
		inGroup(r, flooder, group, "flood")
	}
	wait.Until(t, "all have their answer stored", func() bool { return strings.Count(r.Daemon.Log(), "turn ended") >= flood })
	r.Must(r.Chat.AwaitAck(r.Context(), inGroup(r, bystander, group, "a fair question")))
	inGroup(r, flooder, group, "!stop")
	stopped := r.Await(0, "dropped what I had not yet sent")
	r.Await(0, "echo:", "a fair question")
	inGroup(r, flooder, group, "afterwards")
	r.Await(0, "echo:", "afterwards")
	if slices.ContainsFunc(r.Chat.Posts(), func(p sim.Post) bool { return p.Seq > stopped.Seq && strings.Contains(p.Text, "flood") }) {
		t.Error("a reply was sent after the stop")
	}
}
