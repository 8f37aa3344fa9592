// Package story_test does whole jobs as a new user would, with the config that
// `gateway init` writes, and counts the cards that they take.
package story_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gateway/channels"
	"gateway/shell/local"
	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/boxsim"
	"gateway/test/sim/discordsim"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/slacksim"
	"gateway/test/sim/telegramsim"
)

const owner = 0

func onEachPlatform(t *testing.T, test func(*testing.T, sim.Platform)) {
	t.Parallel()
	for name, start := range map[string]func() sim.Platform{
		"slack":    func() sim.Platform { return slacksim.New() },
		"telegram": func() sim.Platform { return telegramsim.New() },
		"discord":  func() sim.Platform { return discordsim.New() },
	} {
		t.Run(name, func(t *testing.T) { test(t, start()) })
	}
}

// install runs `gateway init`, and starts the daemon on what it wrote, changing only the port.
func install(t *testing.T, chat sim.Platform, flags ...string) *rig.Rig {
	t.Helper()
	t.Parallel()
	r := rig.New(t, chat)
	boxsim.Need(t, "a kernel that can confine", local.Unsupported())
	conn := r.Chat.Connection()
	r.Env = append(r.Env, strings.ToUpper(conn.Platform)+"_BOT_TOKEN="+conn.Token.Reveal(),
		"SLACK_APP_TOKEN="+conn.Text("app_token"))
	args := []string{"init", "--platform", conn.Platform, "--api-url", conn.APIURL, "--owner", r.Chat.User(owner), "--skip-checks"}
	out, code := r.CLI(append(args, flags...)...)
	if code != 0 {
		r.T.Fatalf("init exited with %d:\n%s", code, out)
	}
	written, err := os.ReadFile(r.Config)
	r.Must(err)
	r.Must(r.WriteConfig(string(written) + "gateway: {port: 0}\n"))
	r.Launch()
	_, err = r.Chat.AwaitConnected(r.Context(), 1)
	r.Must(err)
	r.AwaitLog("channel is connected")
	return r
}

// arguments are those of the tools that the stories use.
type arguments struct {
	Command    string `json:"command,omitempty"`
	ReadOnly   bool   `json:"read_only,omitempty"`
	Unconfined bool   `json:"unconfined,omitempty"`
	File       string `json:"filepath,omitempty"`
	Old        string `json:"old_string,omitempty"`
	New        string `json:"new_string,omitempty"`
	Reason     string `json:"reason,omitempty"`
}

// step is one call of the model's, and what its result must hold.
type step struct {
	tool string
	arguments
	want string
}

func run(command, want string) step {
	return step{"execute_command", arguments{Command: command}, want}
}

func look(command, want string) step {
	return step{"execute_command", arguments{Command: command, ReadOnly: true}, want}
}

// play has the model take these steps and then give the answer. It stops at a result that it did not expect.
func play(r *rig.Rig, steps []step, answer string) {
	r.Model.Handle(func(_ context.Context, req modelsim.Request) modelsim.Reply {
		done := len(req.Messages) / 2 // the question, then a call and a result for each step
		if result := req.Last().Text; done > 0 && !strings.Contains(result, steps[done-1].want) {
			r.T.Errorf("step %d, %+v, gave:\n%s", done, steps[done-1], result)
			return modelsim.Reply{Text: answer}
		}
		if done == len(steps) {
			return modelsim.Reply{Text: answer}
		}
		text, _ := json.Marshal(steps[done].arguments) // plain data
		return modelsim.Reply{Calls: []modelsim.Call{{Name: steps[done].tool, Arguments: string(text)}}}
	})
}

// ask has the owner mention the bot in a thread.
func ask(r *rig.Rig, question string) (mark int, thread channels.Address) {
	thread = r.Chat.Thread(r.Chat.Group(0))
	return r.Say(sim.Message{From: r.Chat.User(owner), In: thread, Mention: true, Text: question}), thread
}

// record stops the daemon, and returns the last text of the status message.
// Besides that, the thread may hold only the answer.
func record(r *rig.Rig, thread channels.Address) string {
	r.T.Helper()
	r.Daemon.Stop()
	said := slices.DeleteFunc(r.Chat.Posts(), func(p sim.Post) bool { return p.Address != thread })
	if len(said) != 2 || strings.Contains(said[0].Text, "Waiting") {
		r.T.Fatalf("want a settled status message and the answer, but the thread holds %+v", said)
	}
	return took.ReplaceAllString(said[0].Text, "")
}

// took matches a step's duration, which shows only if the machine was slow enough.
var took = regexp.MustCompile(` after \d+s`)

// wantCards counts the messages that have asked for a decision, settled or not.
func wantCards(r *rig.Rig, want int) {
	r.T.Helper()
	got := slices.DeleteFunc(r.Chat.Posts(), func(p sim.Post) bool { return !strings.Contains(p.Text, "Asked by") })
	if len(got) != want {
		r.T.Errorf("it took %d cards, want %d: %+v", len(got), want, got)
	}
}

func write(r *rig.Rig, path, text string) {
	r.T.Helper()
	r.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.Must(os.WriteFile(path, []byte(text), 0o600))
}

// wantInOrder wants text to hold each fragment after the one before.
func wantInOrder(t *testing.T, text string, fragments ...string) {
	t.Helper()
	rest := text
	for _, fragment := range fragments {
		var found bool
		if _, rest, found = strings.Cut(rest, fragment); !found {
			t.Errorf("%q is missing or out of order in:\n%s", fragment, text)
			return
		}
	}
}
