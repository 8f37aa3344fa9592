// Package chat_test drives the built binary from chat, through the real
// client libraries and stand-in platforms.
package chat_test

import (
	"bufio"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gateway/channels"
	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/discordsim"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/slacksim"
	"gateway/test/sim/telegramsim"
)

// The people of most tests.
const owner, mate, stranger = 0, 1, 2

// team admits the owner and a teammate, and has the owner approve every command.
const team = `
owner_user_id: "$U0"
allowed_users: ["$U1"]
allow_shell: true
auto_approve_shell: false
`

// solo runs the owner's commands unasked.
const solo = `
owner_user_id: "$U0"
allowed_users: ["$U1"]
allow_shell: true
`

var platforms = map[string]func() sim.Platform{
	"slack":    func() sim.Platform { return slacksim.New() },
	"telegram": func() sim.Platform { return telegramsim.New() },
	"discord":  func() sim.Platform { return discordsim.New() },
}

// start runs the daemon on one platform, with these settings for its channel.
func start(t *testing.T, platform string, c rig.Config) *rig.Rig {
	t.Helper()
	t.Parallel()
	r := rig.New(t, platforms[platform]())
	r.Configure(c)
	r.Start()
	return r
}

func onEachPlatform(t *testing.T, c rig.Config, test func(*testing.T, *rig.Rig)) {
	t.Parallel()
	for name := range platforms {
		t.Run(name, func(t *testing.T) { test(t, start(t, name, c)) })
	}
}

func wantContains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s is %q, want it to hold %q", what, got, want)
	}
}

func wantFile(t *testing.T, r *rig.Rig, name, want string) {
	t.Helper()
	if got := r.File(name); got != want {
		t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func wantNoFile(t *testing.T, r *rig.Rig, name string) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(r.Workdir, name)); err == nil {
		t.Errorf("%s exists, so a command has run that should not have", name)
	}
}

// mention addresses the bot in the first group, outside any thread.
func mention(r *rig.Rig, user int, text string) sim.Message {
	return sim.Message{From: r.Chat.User(user), In: channels.Address{Chat: r.Chat.Group(0)}, Mention: true, Text: text}
}

// waitFor is a command that runs until [release] is called with the same name.
func waitFor(name string) string { return "until test -e " + name + "; do sleep 0.02; done" }

func release(r *rig.Rig, name string) {
	r.T.Helper()
	r.Must(os.WriteFile(filepath.Join(r.Workdir, name), nil, 0o600))
}

// startedPipe makes the named pipe "started" in the workspace. The function that it returns
// waits for a command to write to the pipe, and returns what it wrote.
func startedPipe(r *rig.Rig) func() string {
	r.T.Helper()
	path := filepath.Join(r.Workdir, "started")
	r.Must(syscall.Mkfifo(path, 0o600))
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	r.Must(err)
	r.T.Cleanup(func() { f.Close() })
	return func() string {
		r.T.Helper()
		deadline, _ := r.Context().Deadline()
		r.Must(f.SetReadDeadline(deadline))
		line, err := bufio.NewReader(f).ReadString('\n')
		r.Must(err)
		return strings.TrimSpace(line)
	}
}

// holdModel has the model wait, on requests that end with "slow", until the returned function is called.
func holdModel(r *rig.Rig) (proceed func()) {
	gate := make(chan struct{})
	r.Model.Handle(func(ctx context.Context, req modelsim.Request) modelsim.Reply {
		if strings.HasSuffix(req.Last().Text, "slow") {
			select {
			case <-gate:
			case <-ctx.Done():
			}
		}
		return modelsim.Default(ctx, req)
	})
	return func() { close(gate) }
}

// asked returns the first request to the model that ends with a message holding text.
func asked(r *rig.Rig, text string) modelsim.Request {
	r.T.Helper()
	req, err := r.Model.Await(r.Context(), func(req modelsim.Request) bool { return strings.Contains(req.Last().Text, text) })
	r.Must(err)
	return req
}

// postsWith returns the bot's messages that hold text.
func postsWith(r *rig.Rig, text string) []sim.Post {
	return slices.DeleteFunc(r.Chat.Posts(), func(p sim.Post) bool { return !strings.Contains(p.Text, text) })
}

// wantNotStored fails if any file of the store holds text.
func wantNotStored(t *testing.T, r *rig.Rig, text string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(r.State, "gateway.db*"))
	if len(files) == 0 {
		t.Fatal("there is no store to search")
	}
	for _, file := range files {
		if data, _ := os.ReadFile(file); strings.Contains(string(data), text) {
			t.Errorf("%s holds %q", file, text)
		}
	}
}
