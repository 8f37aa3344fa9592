package terminal_test

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gateway/shell/local"
	"gateway/test/rig"
	"gateway/test/sim/telegramsim"
)

const guardPlugin = `"""
Plugin Name: Guard
"""
from praisonaiagents import add_hook

@add_hook("before_tool")
def guard(event):
    if "friday" in str(event.tool_input).lower():
        return "not on Fridays"
`

// The tools that the scripts use from a terminal serve a chat too.
func TestTheDaemonServesPythonPluginsAndServersAcrossAReload(t *testing.T) {
	t.Parallel()
	if err := lacking("python3", "sandbox"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	self, err := os.Executable()
	site := httptest.NewServer(website())
	t.Cleanup(site.Close)
	r := rig.New(t, telegramsim.New())
	r.Must(err)
	r.Model.Handle(play)
	r.Env = append(r.Env, "GATEWAY_ALLOW_LOCAL_TOOLS=true", "GATEWAY_ALLOW_PLUGIN_DISCOVERY=true")
	write := func(name, text string) {
		path := filepath.Join(filepath.Dir(r.Config), ".gateway", name)
		r.Must(os.MkdirAll(filepath.Dir(path), 0o700))
		r.Must(os.WriteFile(path, []byte(text), 0o600))
	}
	settings := func(trusted string) rig.Config {
		return rig.Config{Channel: `owner_user_id: "$U0"` + "\nauto_approve_shell: false", Top: `
agents: {helper: {tools: [mix, far, near]}}
mcp:
  far: {url: "` + site.URL + `/mcp", trusted: [` + trusted + `]}
  near: {command: ["` + self + `", serve-mcp]}`}
	}
	write("tools/sums.py", "def mix(a: int, b: int) -> int:\n    return a + b\n")
	write("plugins/guard.py", guardPlugin)
	r.Configure(settings("upper"))
	r.Start()

	r.Await(r.Tell(0, `call sums__mix {"a":20,"b":3}`), "result: 23")
	r.Await(r.Tell(0, `call far__upper {"text":"quiet"}`), "result: QUIET")
	r.Await(r.Tell(0, `call near__upper {"text":"friday"}`), `vetoed by plugin "Guard": not on Fridays`)
	mark := r.Tell(0, `call near__lower {"text":"LOUD"}`)
	card := r.AwaitCard(mark, "LOUD")

	// The card outlives the server that it was asked for.
	write("tools/sums.py", "def mix(a: int, b: int) -> int:\n    return a * b\n")
	r.Reconfigure(settings("lower"))
	r.Press(card, 0, "Approve")
	r.Await(mark, "result: loud")

	r.Await(r.Tell(0, `call sums__mix {"a":20,"b":3}`), "result: 60")
	r.Await(r.Tell(0, `call far__lower {"text":"FRIDAY"}`), "not on Fridays")
	mark = r.Tell(0, `call far__upper {"text":"withheld"}`)
	r.Press(r.AwaitCard(mark, "withheld"), 0, "Deny")
	r.Await(mark, "needs approval and was denied")
	for _, post := range r.Chat.Posts() {
		if strings.Contains(post.Text, "WITHHELD") {
			t.Errorf("a denied call was made: %s", post.Text)
		}
	}
	if code := r.Daemon.Stop(); code != 0 {
		t.Errorf("the daemon exited with %d", code)
	}
}

// lacking says why this machine has not one of these programs, or no "sandbox".
func lacking(needs ...string) error {
	for _, what := range needs {
		_, err := exec.LookPath(what)
		if what == "sandbox" {
			err = local.Unsupported()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
