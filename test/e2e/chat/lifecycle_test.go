package chat_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim"
)

func TestPendingCardSurvivesAKill(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(t *testing.T, r *rig.Rig) {
		thread := r.Chat.Thread(r.Chat.Group(0))
		mark := r.Say(sim.Message{From: r.Chat.User(mate), In: thread, Mention: true, Text: "run echo ran >> log"})
		card := r.AwaitCard(mark, "echo ran")
		r.Daemon.Kill()
		r.Start()
		r.Press(card, owner, "Approve")
		if answer := r.Await(mark, "result: Exit code 0"); answer.Address != thread {
			t.Errorf("the answer is in %v, want %v", answer.Address, thread)
		}
		wantFile(t, r, "log", "ran\n")
	})
}

func TestCommandCutOffByAKillHasAnUnknownOutcome(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	started := startedPipe(r)
	mark := r.Tell(owner, "run echo ran >> log; echo > started; sleep 300")
	started()
	r.Daemon.Kill()
	r.Start()
	r.Await(mark, "Outcome unknown", "echo ran")
	r.Tell(owner, "what happened?")
	if !asked(r, "what happened?").Contains("Outcome unknown") {
		t.Error("the model was not told")
	}
	wantFile(t, r, "log", "ran\n")
}

func TestTurnCutOffInTheModelIsResumed(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	proceed := holdModel(r)
	mark := r.Tell(mate, "slow")
	asked(r, "slow")
	r.Daemon.Kill()
	proceed()
	r.Start()
	r.Await(mark, "echo: slow")
}

func TestSecondDaemonOnTheSameStateIsRefused(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	if out, code := r.CLI("start"); code != 1 || !strings.Contains(out, "another gateway is already running") {
		t.Errorf("a second daemon exited with %d: %s", code, out)
	}
	r.Await(r.Tell(mate, "hello"), "echo: hello")
}

func TestTerminationDrainsRunningTurns(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	proceed := holdModel(r)
	r.Tell(mate, "slow")
	asked(r, "slow")
	r.Daemon.Signal(syscall.SIGTERM)
	r.AwaitLog("shutting down")
	proceed()
	if code := r.Daemon.Wait(); code != 0 || len(postsWith(r, "echo: slow")) != 1 {
		t.Errorf("exit code %d, with the posts %+v", code, r.Chat.Posts())
	}
}

func TestPastTheDrainTimeOutCommandsEndAndModelCallsResume(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo, Gateway: "drain_timeout: 1"})
	proceed, started := holdModel(r), startedPipe(r)
	r.Tell(mate, "slow")
	r.Tell(owner, "/run echo $$ > started; sleep 300")
	asked(r, "slow")
	pid := started()
	r.Daemon.Stop()
	wantGone(t, pid)
	r.Await(0, "the gateway is shutting down")
	proceed()
	r.Start()
	r.Await(0, "echo: slow")
}

func TestHalfWrittenConfigLeavesTheOldOneServing(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	for _, half := range []string{"", "channels:\n  chat:\n    allowed_users: [\"1"} {
		from := len(r.Daemon.Log())
		r.Must(os.WriteFile(r.Config, []byte(half), 0o600))
		_, err := r.Daemon.AwaitLog(r.Context(), from, "reload failed", "gateway.yaml")
		r.Must(err)
		r.Await(r.Tell(mate, "still there?"), "echo: still there?")
	}
	r.Reconfigure(rig.Config{Channel: team, Top: "agents: {a: {instructions: Finished.}}"})
	r.Tell(mate, "and now?")
	wantContains(t, "the instructions", asked(r, "and now?").System, "Finished.")
}

func TestReloadDuringATurnKeepsItsReplyAndItsConnection(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team, Top: "agents: {a: {instructions: Old.}}"}, func(t *testing.T, r *rig.Rig) {
		proceed := holdModel(r)
		mark := r.Tell(mate, "slow")
		asked(r, "slow")
		r.Reconfigure(rig.Config{Channel: team, Top: "agents: {a: {instructions: New.}}"})
		proceed()
		r.Await(mark, "echo: slow")
		r.Tell(mate, "next")
		wantContains(t, "the instructions", asked(r, "next").System, "New.")
		if n := r.Chat.Connections(); n != 1 {
			t.Errorf("the channel connected %d times", n)
		}
	})
}

func TestHangupReloadsAndFixedSettingsSaySo(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	r.Daemon.Signal(syscall.SIGHUP)
	r.AwaitLog("config reloaded")

	r.Reconfigure(rig.Config{Channel: solo, Gateway: "bind_host: 0.0.0.0"})
	r.AwaitLog("need a restart", "gateway.bind_host")
	r.Await(r.Tell(owner, "/run echo still on loopback"), "Exit code 0")
}

func TestOnePlatformBeingDownTouchesNoOther(t *testing.T) {
	t.Parallel()
	r, telegram := rig.New(t, platforms["slack"]()), platforms["telegram"]()
	t.Cleanup(telegram.Close)
	telegram.SetDown(true)
	r.Configure(rig.Config{Channel: team, Others: "other:\n" + rig.Indent(strings.Join(telegram.Settings(), "\n")+"\nunknown_user_policy: allow", 1) +
		"tokenless: {platform: discord, token: \"${UNSET_TOKEN}\"}"})
	r.Start()
	r.AwaitLog("channel is down", `"other"`)
	r.AwaitLog(`"error"`, "channel is disabled", "tokenless")
	r.Await(r.Tell(mate, "hello"), "echo: hello")
	status, _ := r.CLI("status")
	wantContains(t, "the status", status, "down")

	telegram.Say(sim.Message{From: telegram.User(0), Text: "anyone?"})
	telegram.SetDown(false)
	_, err := telegram.Await(r.Context(), func(p sim.Post) bool { return p.Text == "echo: anyone?" })
	r.Must(err)
	if token := telegram.Connection().Token.Reveal(); strings.Contains(r.Daemon.Log()+status, token) {
		t.Error("the token is in the log or the status")
	}
}

func TestSchedulesPassPolicyAndFire(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo, Top: `
permissions: {allow: ["echo *"]}
schedules:
  - {name: allowed, cron: "@every 1s", channel: chat, chat: "$G0", command: "echo tick"}
  - {name: asks, cron: "@every 1s", channel: chat, chat: "$U0", command: "touch ran"}
  - {name: prompt, cron: "@every 1s", channel: chat, chat: "$G1", prompt: "good morning"}`})
	r.Await(0, "tick", "Exit code 0")
	r.Await(0, "echo: good morning")
	card := r.AwaitCard(0, "schedule:asks")
	r.AwaitLog("skips a run", "asks")
	if cards := postsWith(r, "touch ran"); len(cards) != 1 {
		t.Errorf("a schedule has piled up the cards %+v", cards)
	}
	wantNoFile(t, r, "ran")
	r.Press(card, owner, "Approve")
	r.AwaitPost(0, "the result", func(p sim.Post) bool { return p.Chat == card.Chat && strings.Contains(p.Text, "Exit code 0") })
}
