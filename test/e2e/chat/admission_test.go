package chat_test

import (
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim"
)

func TestStrangersTextAndCommandsHaveNoEffect(t *testing.T) {
	t.Parallel()
	for name, channel := range map[string]string{"with a list": team, "with an empty list": "allowed_users: []\nunknown_user_policy: deny\nallow_shell: true"} {
		t.Run(name, func(t *testing.T) {
			onEachPlatform(t, rig.Config{Channel: channel}, func(t *testing.T, r *rig.Rig) {
				for _, text := range []string{"a stranger's words", "!run touch ran", "!stop"} {
					from := len(r.Daemon.Log())
					r.Tell(stranger, text)
					_, err := r.Daemon.AwaitLog(r.Context(), from, "not admitted", r.Chat.User(stranger), "allowed_users")
					r.Must(err)
				}
				r.Daemon.Stop()
				if r.Model.Count() > 0 || len(r.Chat.Posts()) > 0 {
					t.Errorf("a stranger drew %d model requests and these posts: %v", r.Model.Count(), r.Chat.Posts())
				}
				wantNotStored(t, r, "a stranger's words")
			})
		})
	}
}

func TestWithNoListAStrangerIsOfferedPairingAndNothingElse(t *testing.T) {
	t.Parallel()
	for _, platform := range []string{"telegram", "discord"} {
		t.Run(platform, func(t *testing.T) {
			r := start(t, platform, rig.Config{Channel: "allow_shell: true"})
			r.Await(r.Tell(stranger, "!run touch ran"), "gateway pair approve", "--owner")
			r.AwaitLog("not admitted", r.Chat.User(stranger))
			wantNoFile(t, r, "ran")
		})
	}
}

func TestSlackAdmitsItsWorkspaceWithNoList(t *testing.T) {
	r := start(t, "slack", rig.Config{})
	r.Await(r.Tell(stranger, "hello"), "echo: hello")
}

func TestBotsAndUnaddressedGroupTalkAreIgnored(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(t *testing.T, r *rig.Rig) {
		bot, aside := mention(r, mate, "from a bot"), mention(r, mate, "among ourselves")
		bot.Bot, aside.Mention = true, false
		r.Say(bot)
		r.Say(aside)
		r.Await(r.Say(mention(r, mate, "for you")), "for you")
		if n := r.Model.Count(); n != 1 {
			t.Errorf("the model was asked %d times, want once", n)
		}
	})
}

func TestGroupPolicies(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team + "group_policy: all"})
	aside := func(text string) sim.Message {
		m := mention(r, mate, text)
		m.Mention = false
		return m
	}
	r.Await(r.Say(aside("to everyone")), "to everyone")

	r.Reconfigure(rig.Config{Channel: team + "group_policy: command_only"})
	r.Say(mention(r, mate, "unheard"))
	r.Await(r.Say(aside("/whoami")), r.Chat.User(mate))

	r.Reconfigure(rig.Config{Channel: team + "group_policy: observe"})
	r.Say(aside("overheard"))
	r.Await(r.Say(mention(r, mate, "what was said?")), "what was said?")
	if req := asked(r, "what was said?"); !req.Contains("overheard") || req.Contains("unheard") || r.Model.Count() != 2 {
		t.Errorf("after %d requests, the model has %+v", r.Model.Count(), req.Messages)
	}
}

func TestAllowedChannelsLimitGroups(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team + `allowed_channels: "$G1"`})
	r.Say(mention(r, mate, "elsewhere"))
	r.AwaitLog("chat is not allowed", r.Chat.Group(0))
	here := mention(r, mate, "here")
	here.In.Chat = r.Chat.Group(1)
	r.Await(r.Say(here), "echo:", "here")
}

func TestRoutesAndBindingsPickTheAgentAndItsTools(t *testing.T) {
	agents := `
agents:
  first: {instructions: "I am first."}
  groups: {instructions: "I am for groups."}
  wary: {instructions: "I am wary."}`
	r := start(t, "telegram", rig.Config{Top: agents, Channel: solo + `
routing: {group: groups}
bindings: [{agent: wary, peer: "$U1", chat_type: dm, trust: untrusted}]`})
	r.Tell(owner, "one")
	r.Say(mention(r, mate, "two"))
	r.Tell(mate, "three")
	for text, want := range map[string]string{"one": "I am first.", "two": "I am for groups.", "three": "I am wary."} {
		if req := asked(r, text); !strings.HasPrefix(req.System, want) || req.HasTool("execute_command") != (text != "three") {
			t.Errorf("%q went to %q, with tools %v", text, req.System, req.Tools)
		}
	}
	r.Await(r.Tell(mate, "/run true"), "Not allowed", "binding")
}

func TestASharedAgentHasTheShellOnlyWhereItIsOn(t *testing.T) {
	t.Parallel()
	r, other := rig.New(t, platforms["telegram"]()), platforms["slack"]()
	t.Cleanup(other.Close)
	plain := "plain:\n" + rig.Indent(strings.Join(other.Settings(), "\n"), 1)
	r.Configure(rig.Config{Channel: solo, Others: plain})
	r.Start()
	r.Await(r.Tell(owner, "run echo here"), "result:", "here")
	wantContains(t, "the instructions", asked(r, "echo here").System, "You can run shell commands on the bot server using the execute_command tool.")

	_, err := other.AwaitConnected(r.Context(), 1)
	r.Must(err)
	other.Say(sim.Message{From: other.User(0), Text: "run touch ran"})
	if req := asked(r, "touch ran"); len(req.Tools) > 0 || req.System != "" {
		t.Errorf("without allow_shell the agent has %v and %q", req.Tools, req.System)
	}
	asked(r, "no tool named")

	r.Reconfigure(rig.Config{Channel: `owner_user_id: "$U0"`, Others: plain})
	r.Await(r.Tell(owner, "run touch ran"), "no tool named")
	wantNoFile(t, r, "ran")
}

func TestStopAndNewTouchOnlyTheSendersOwnWork(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: inGroup})
	r.Await(r.Say(mention(r, mate, "mate's secret")), "echo:")
	r.Await(r.Say(mention(r, 3, "third's secret")), "echo:", "third")
	mark := r.Say(mention(r, mate, "run true"))
	r.AwaitCard(mark, "true")
	r.Await(r.Say(mention(r, 3, "/stop")), "Nothing of yours")
	r.Await(r.Say(mention(r, 3, "/new")), "your part")
	r.Await(r.Say(mention(r, owner, "/stop")), "Stopped")
	r.Await(mark, "Cancelled")

	r.Say(mention(r, mate, "and now?"))
	if req := asked(r, "and now?"); !req.Contains("mate's secret") || req.Contains("third's secret") {
		t.Errorf("after one person's /new, the model has %+v", req.Messages)
	}
}
