package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gateway/test/sim"
	"gateway/test/sim/modelsim"
)

// patience bounds each wait. It is long, since only a failing test uses it up.
const patience = 60 * time.Second

// Rig is a site with a stand-in model and platform, for one test. Its methods fail the test.
type Rig struct {
	*Site
	T      testing.TB
	Model  *modelsim.Server
	Chat   sim.Platform // the channel named "chat"; may be nil
	Daemon *Daemon      // the one last started
	Port   int          // of the control listener
}

// New returns a rig with no config. It closes chat when the test ends.
func New(t testing.TB, chat sim.Platform) *Rig {
	t.Helper()
	r := &Rig{T: t, Chat: chat, Model: modelsim.Start(modelsim.Options{})}
	t.Cleanup(func() {
		r.Model.Close()
		if chat != nil {
			chat.Close()
		}
		if broken := r.Model.Violations(); len(broken) > 0 {
			t.Errorf("requests broke the model API's rules: %q", broken)
		}
	})
	binary, err := Binary()
	r.Must(err)
	r.Site, err = NewSite(binary, t.TempDir())
	r.Must(err)
	r.Port, err = FreePort()
	r.Must(err)
	r.Env = append(r.Env, "OPENAI_BASE_URL="+r.Model.URL(), "OPENAI_API_KEY="+ModelKey)
	return r
}

// ModelKey is the daemon's OPENAI_API_KEY.
const ModelKey = "sk-rig-model-key-0123456789"

// Must fails the test on an error.
func (r *Rig) Must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// Context ends with the test, or when patience runs out.
func (r *Rig) Context() context.Context {
	ctx, cancel := context.WithTimeout(r.T.Context(), patience)
	r.T.Cleanup(cancel)
	return ctx
}

// Config is a config file in pieces, each YAML with no indent of its own.
type Config struct {
	Gateway string // under `gateway`, beside the port
	Channel string // under `channels.chat`, beside the platform's settings
	Others  string // under `channels`
	Top     string
}

// Configure writes the config. $U0 to $U9 stand for the platform's users, and $G0 to $G9 for its groups.
func (r *Rig) Configure(c Config) {
	r.T.Helper()
	yaml := fmt.Sprintf("gateway:\n  port: %d\n%s", r.Port, Indent(c.Gateway, 1))
	if r.Chat != nil {
		c.Others = "chat:\n" + Indent(strings.Join(r.Chat.Settings(), "\n"), 1) + Indent(c.Channel, 1) + c.Others
	}
	if c.Others != "" {
		yaml += "channels:\n" + Indent(c.Others, 1)
	}
	yaml += c.Top + "\n"
	for n := 0; n < 10 && r.Chat != nil; n++ {
		yaml = strings.ReplaceAll(yaml, fmt.Sprint("$U", n), r.Chat.User(n))
		if name := fmt.Sprint("$G", n); strings.Contains(yaml, name) {
			yaml = strings.ReplaceAll(yaml, name, r.Chat.Group(n))
		}
	}
	r.Must(r.WriteConfig(yaml))
}

// Indent moves YAML in by that many levels.
func Indent(yaml string, levels int) string {
	var b strings.Builder
	for line := range strings.Lines(strings.Trim(yaml, "\n")) {
		b.WriteString(strings.Repeat("  ", levels) + strings.TrimSuffix(line, "\n") + "\n")
	}
	return b.String()
}

// Start starts the daemon, and waits until it is ready and the platform has it connected.
func (r *Rig) Start() {
	r.T.Helper()
	connections := 0
	if r.Chat != nil {
		connections = r.Chat.Connections()
	}
	r.Launch()
	r.AwaitLog("gateway is ready")
	if r.Chat != nil {
		_, err := r.Chat.AwaitConnected(r.Context(), connections+1)
		r.Must(err)
		r.AwaitLog("channel is connected", `"channel":"chat"`)
	}
}

// Launch starts the daemon without waiting. It is killed when the test ends, and a failed test shows its log.
func (r *Rig) Launch() {
	r.T.Helper()
	d, err := r.Site.Start()
	r.Must(err)
	r.Daemon = d
	r.T.Cleanup(func() {
		d.Kill()
		if log := d.Log(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			r.T.Errorf("the daemon raced or panicked")
		}
		if r.T.Failed() {
			r.T.Logf("log of daemon %d:\n%s", d.PID(), d.Log())
		}
	})
}

// Reconfigure writes the config, and waits for the daemon to reload it.
func (r *Rig) Reconfigure(c Config) {
	r.T.Helper()
	from := len(r.Daemon.Log())
	r.Configure(c)
	_, err := r.Daemon.AwaitLog(r.Context(), from, "config reloaded")
	r.Must(err)
}

// AwaitLog returns the first line of the daemon's log that holds all the fragments.
func (r *Rig) AwaitLog(fragments ...string) string {
	r.T.Helper()
	line, err := r.Daemon.AwaitLog(r.Context(), 0, fragments...)
	r.Must(err)
	return line
}

// CLI runs a subcommand, and returns all that it printed and its exit code.
func (r *Rig) CLI(args ...string) (output string, code int) {
	r.T.Helper()
	cmd := r.Command(r.Context(), args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		r.Must(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// Tell has the nth user write to the bot directly. It returns a mark, to wait for what follows.
func (r *Rig) Tell(user int, text string) (mark int) {
	return r.Say(sim.Message{From: r.Chat.User(user), Text: text})
}

// Say delivers a message. It returns a mark, to wait for what follows.
func (r *Rig) Say(m sim.Message) (mark int) {
	mark = r.Chat.Mark()
	r.Chat.Say(m)
	return mark
}

// Await returns the first post or edit after mark that holds all the fragments.
func (r *Rig) Await(mark int, fragments ...string) sim.Post {
	r.T.Helper()
	return r.AwaitPost(mark, fmt.Sprintf("a post with %q", fragments), func(p sim.Post) bool {
		return !slices.ContainsFunc(fragments, func(f string) bool { return !strings.Contains(p.Text, f) })
	})
}

// AwaitCard returns the first card with buttons after mark that holds the text.
func (r *Rig) AwaitCard(mark int, text string) sim.Post {
	r.T.Helper()
	return r.AwaitPost(mark, fmt.Sprintf("a card with %q", text), func(p sim.Post) bool { return len(p.Buttons) > 0 && strings.Contains(p.Text, text) })
}

// AwaitPost returns the first post or edit after mark that matches.
func (r *Rig) AwaitPost(mark int, what string, match func(sim.Post) bool) sim.Post {
	r.T.Helper()
	post, err := r.Chat.AwaitAfter(r.Context(), mark, match)
	if err != nil {
		var seen []string
		for _, p := range r.Chat.Posts() {
			seen = append(seen, fmt.Sprintf("%s: %.400q", p.Chat, p.Text))
		}
		r.T.Fatalf("waiting for %s: %v\nthe bot has posted:\n%s", what, err, strings.Join(seen, "\n"))
	}
	return post
}

// Press has the nth user tap a button, and returns what they were told.
func (r *Rig) Press(card sim.Post, user int, label string) string {
	r.T.Helper()
	answer, err := r.Chat.Press(r.Context(), card, r.Chat.User(user), label)
	r.Must(err)
	return answer
}

// RequestID returns the first request id in text, or "".
func RequestID(text string) string {
	if i := strings.Index(text, "apr-"); i >= 0 && len(text) >= i+12 {
		return text[i : i+12]
	}
	return ""
}

// File returns the content of a file in the workspace, or "" if there is none.
func (r *Rig) File(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.Workdir, name))
	return string(data)
}
