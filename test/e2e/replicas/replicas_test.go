package replicas_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/discordsim"
	"gateway/test/sim/pgtest"
	"gateway/test/sim/slacksim"
	"gateway/test/sim/telegramsim"
)

func database(url, lease string) string { return "database_url: '" + url + "&lease=" + lease + "'\n" }

// answers matches the post that says how a command has ended.
func answers(name string) func(sim.Post) bool {
	return func(p sim.Post) bool {
		return strings.Contains(p.Text, name) && (strings.Contains(p.Text, "result:") || strings.Contains(p.Text, "Outcome unknown"))
	}
}

// traffic has users 10 and up ask for commands, until stop is called. That returns the commands' names.
// Only so many are unanswered at once, so that a slow machine is not buried.
func (f *fleet) traffic(users int) (stop func() []string) {
	var names []string
	var wg sync.WaitGroup
	ctx, cancel := context.WithCancel(f.T.Context())
	unanswered := semaphore.NewWeighted(12)
	wg.Go(func() {
		for i := 0; unanswered.Acquire(ctx, 1) == nil; i++ {
			name := fmt.Sprintf("job-%d-x", i)
			names = append(names, name)
			mark := f.Tell(10+i%(users-10), fmt.Sprintf("run echo %[1]s >> ran; sleep 0.2; echo %[1]s", name))
			wg.Go(func() {
				defer unanswered.Release(1)
				_, _ = f.Chat.AwaitAfter(ctx, mark, answers(name)) // the test looks for each answer itself
			})
			time.Sleep(150 * time.Millisecond)
		}
	})
	return func() []string {
		cancel()
		wg.Wait()
		return names
	}
}

// requests returns the ids in the lines of a log that say that a request has come to a state.
func requests(log, state string) (ids []string) {
	for line := range strings.Lines(log) {
		if strings.Contains(line, `"request `+state+`"`) {
			ids = append(ids, rig.RequestID(line))
		}
	}
	return ids
}

func TestAKillAPauseAndARestartLoseNoMessageAndRepeatNoCommand(t *testing.T) {
	t.Parallel()
	const users = 60
	postgres := pgtest.Start(t)
	f := newFleet(t, telegramsim.New(), 3, users, database(postgres.Database(t), "12s"))
	stop := f.traffic(users)
	defer stop()

	f.begin(0, "killed")
	paused, took := f.takeOver(f.Daemon.Kill, f.replicas[1:]...)
	if t.Log("taken over after a kill in", took); took > 5*time.Second {
		t.Error("that is too late")
	}
	f.begin(1, "paused")
	third := f.replicas[3-slices.Index(f.replicas, paused)]
	_, took = f.takeOver(func() { paused.Daemon.Signal(syscall.SIGSTOP) }, third)
	t.Log("taken over after a pause in", took)
	f.begin(2, "survivor")

	f.Await(0, "Outcome unknown", "echo killed")
	f.Await(0, "Outcome unknown", "echo paused")
	paused.Daemon.Signal(syscall.SIGCONT)
	paused.AwaitLog("lost its lease")
	paused.AwaitLog("cannot take turns") // by now it has ended its commands
	woke := len(paused.Daemon.Log())

	f.takeOver(func() {
		postgres.Stop()
		f.Must(postgres.Resume())
	}, paused, third)
	for _, name := range []string{"killed", "paused", "survivor"} {
		f.release(name)
	}
	f.Await(0, "result:", "survivor-ended")
	f.begin(3, "afterwards")

	names := stop()
	for _, name := range names {
		answer := f.AwaitPost(0, "the answer to "+name, answers(name))
		if strings.Contains(answer.Text, "result:") && f.ran()[name] == 0 {
			t.Errorf("%s has a result, and never ran", name)
		}
	}
	for name, n := range f.ran() {
		if n > 1 || name == "killed-ended" || name == "paused-ended" {
			t.Errorf("%s ran %d times", name, n)
		}
	}
	unknown := requests(third.Daemon.Log()+paused.Daemon.Log(), "unknown")
	for _, id := range requests(third.Daemon.Log()+paused.Daemon.Log()[woke:], "started") {
		if slices.Contains(unknown, id) {
			t.Errorf("%s was started by a healthy replica, and its outcome is unknown", id)
		}
	}
	if t.Log(len(names), "commands,", len(unknown), "unknown"); len(unknown) < 2 {
		t.Error("the lost replicas' commands are not logged as unknown")
	}
	if out, code := third.CLI("audit", "verify"); code != 0 {
		t.Error(out)
	}
}

func TestAReplicaThatLosesTheDatabaseStopsItsCommandsAndComesBack(t *testing.T) {
	t.Parallel()
	postgres := pgtest.Start(t)
	f := newFleet(t, telegramsim.New(), 1, 1, database(postgres.Database(t), "6s"))
	f.begin(0, "orphan")
	postgres.Crash()
	f.AwaitLog("cannot take turns", "the database was lost")
	f.release("orphan")
	f.Must(postgres.Resume())
	f.Await(0, "Outcome unknown", "echo orphan")
	f.Await(f.Tell(0, "run echo back"), "result:", "back")
	if ran := f.File("ran"); ran != "orphan\n" {
		t.Errorf("the command wrote %q", ran)
	}
}

func TestADrainingReplicaHandsOverItsChannelAndFinishesItsCommand(t *testing.T) {
	t.Parallel()
	f := newFleet(t, telegramsim.New(), 2, 2, database(pgtest.Database(t), "1m")+"drain_timeout: 5m")
	f.begin(0, "slow")
	f.takeOver(func() { f.Daemon.Signal(syscall.SIGTERM) }, f.replicas[1])
	f.Await(f.Tell(1, "meanwhile"), "echo: meanwhile")
	f.release("slow")
	f.Await(0, "result:", "slow-ended")
	if code := f.Daemon.Wait(); code != 0 {
		t.Errorf("the replica exited with %d", code)
	}
}

func TestWorkSpillsOverAndIsStoppedOrDecidedFromAnyReplica(t *testing.T) {
	t.Parallel()
	for name, chat := range map[string]sim.Platform{"telegram": telegramsim.New(), "slack": slacksim.New(), "discord": discordsim.New()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spillOver(t, newFleet(t, chat, 2, 2, database(pgtest.Database(t), "1m")+"max_concurrent_runs: 1"))
		})
	}
}

func spillOver(t *testing.T, f *fleet) {
	second := f.replicas[1]
	f.begin(0, "one")
	f.Say(sim.Message{From: f.Chat.User(1), Text: "run find chat-attachments -type f -exec cat {} +", File: &sim.File{Name: "a.txt", MIME: "text/plain", Data: []byte("fetched by a standby")}})
	f.Await(0, "result:", "fetched by a standby")
	second.AwaitLog("request started")
	f.begin(1, "two")
	mark := f.Tell(0, "/stop")
	f.Tell(1, "/stop")
	for _, r := range f.replicas {
		r.AwaitLog("turn ended", `"outcome":"stopped"`)
	}

	f.Tell(1, "/run --unconfined echo decided")
	if out, code := second.CLI("approvals", "approve", rig.RequestID(f.AwaitCard(mark, "echo decided").Text)); code != 0 {
		t.Fatal(out)
	}
	f.Await(mark, "decided", "Exit code 0")
	f.Await(f.Tell(1, "nul \x00 here"), "echo: nul")
}
