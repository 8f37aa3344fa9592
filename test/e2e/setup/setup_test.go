// Package setup_test drives `gateway init` and `gateway doctor` through the built binary.
package setup_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/discordsim"
	"gateway/test/sim/slacksim"
	"gateway/test/sim/telegramsim"
)

const owner, stranger = 0, 2

func onEachPlatform(t *testing.T, test func(*testing.T, *rig.Rig)) {
	t.Parallel()
	for name, start := range map[string]func() sim.Platform{
		"slack":    func() sim.Platform { return slacksim.New() },
		"telegram": func() sim.Platform { return telegramsim.New() },
		"discord":  func() sim.Platform { return discordsim.New() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, rig.New(t, start()))
		})
	}
}

// startAsWritten starts the daemon on init's files alone, but on a port of its own.
func startAsWritten(r *rig.Rig) {
	r.T.Helper()
	r.Env = without(r.Env, "OPENAI_", "TELEGRAM_", "SLACK_", "DISCORD_")
	r.Must(r.WriteConfig(read(r.T, r.Config) + "gateway: {port: 0}\n"))
	connections := r.Chat.Connections()
	r.Launch()
	_, err := r.Chat.AwaitConnected(r.Context(), connections+1)
	r.Must(err)
	r.AwaitLog("channel is connected", r.Chat.Connection().Platform)
}

func doMainJob(r *rig.Rig) {
	r.T.Helper()
	startAsWritten(r)
	mark := r.Tell(owner, "run echo $((6*7))")
	r.Press(r.AwaitCard(mark, "echo $((6*7))"), owner, "Approve")
	r.Await(mark, "result:", "42")
}

func without(env []string, prefixes ...string) []string {
	return slices.DeleteFunc(env, func(pair string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(pair, p) })
	})
}

func beside(r *rig.Rig, name string) string { return filepath.Join(filepath.Dir(r.Config), name) }

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// run wants an exit code of a subcommand, and returns its output.
func run(r *rig.Rig, code int, args ...string) string {
	r.T.Helper()
	out, got := r.CLI(args...)
	if got != code {
		r.T.Fatalf("gateway %s exited with %d, want %d:\n%s", strings.Join(args, " "), got, code, out)
	}
	return out
}

func wantContains(t *testing.T, got string, fragments ...string) {
	t.Helper()
	for _, want := range fragments {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func wantNoSecrets(t *testing.T, r *rig.Rig, text string) {
	t.Helper()
	conn := r.Chat.Connection()
	for _, hidden := range []string{conn.Token.Reveal(), conn.Text("app_token"), rig.ModelKey} {
		if hidden != "" && strings.Contains(text, hidden) {
			t.Errorf("the secret %q is in:\n%s", hidden, text)
		}
	}
}

// snapshot lists all under dir, with modes and contents.
func snapshot(t *testing.T, dir string) string {
	t.Helper()
	var b strings.Builder
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() && !strings.HasSuffix(path, "-shm") { // SQLite's readers all write to that index
			fmt.Fprintf(&b, "%s %v %.8x\n", path, info.Mode(), sha256.Sum256([]byte(read(t, path))))
		} else if err == nil {
			fmt.Fprintf(&b, "%s %v\n", path, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func wantUnchanged(t *testing.T, dir, before string) {
	t.Helper()
	if after := snapshot(t, dir); after != before {
		t.Errorf("the files were:\n%sand are:\n%s", before, after)
	}
}
