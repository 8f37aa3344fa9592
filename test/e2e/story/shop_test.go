package story_test

import (
	"encoding/json"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gateway/shell/local"
	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/boxsim"
	"gateway/test/sim/telegramsim"
)

// shop is a git repository with a failing test, served on loopback.
type shop struct {
	rig            *rig.Rig
	dir, host, url string
}

func newShop(r *rig.Rig) *shop {
	boxsim.Need(r.T, "a kernel that can filter connections", local.CannotIntercept())
	git, root := boxsim.NeedProgram(r.T, "git"), r.T.TempDir()
	s := &shop{rig: r, dir: filepath.Join(root, "shop")}
	write(r, filepath.Join(s.dir, "total.sh"), "# The price with shipping.\necho $(($1 - $2))\n")
	write(r, filepath.Join(s.dir, "test.sh"), `got=$(sh total.sh 40 2)
[ "$got" = 42 ] || { echo "FAIL: the total is $got, want 42"; exit 1; }
echo PASS
`)
	s.git("init", "--initial-branch=main")
	s.git("add", ".")
	s.git("-c", "user.name=Shop", "-c", "user.email=shop@example.com", "commit", "-m", "Add shipping")
	s.git("config", "http.receivepack", "true")
	s.git("config", "receive.denyCurrentBranch", "updateInstead")

	server := httptest.NewServer(&cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
	})
	r.T.Cleanup(server.Close)
	s.host, s.url = server.Listener.Addr().String(), server.URL+"/shop"
	return s
}

// git runs git in the server's repository, and returns what it printed.
func (s *shop) git(args ...string) string {
	s.rig.T.Helper()
	cmd := exec.CommandContext(s.rig.Context(), "git", args...)
	cmd.Dir, cmd.Env = s.dir, s.rig.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.rig.T.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// fix is the model's eight calls, of which the first is clone.
func fix(clone step) []step {
	clone.Reason = "Clone the shop, fix the failing test and push."
	return []step{
		clone,
		look("ls shop && git -C shop log --oneline", "Add shipping"),
		run("cd shop && sh test.sh", "FAIL: the total is 38"),
		look("cat shop/total.sh", "$1 - $2"),
		{"edit_file", arguments{File: "shop/total.sh", Old: "$1 - $2", New: "$1 + $2"}, "Replaced 1"},
		run("cd shop && sh test.sh", "PASS"),
		run("cd shop && git -c user.name=Bot -c user.email=bot@example.com commit -am 'Fix the sign'", "1 file changed"),
		run("cd shop && git push", "main -> main"),
	}
}

// wantPushed wants the fix on the server, and seven commands in the audit log, all of them confined.
func (s *shop) wantPushed(t *testing.T) {
	t.Helper()
	wantInOrder(t, s.git("show", "main"), "Fix the sign", "-echo $(($1 - $2))", "+echo $(($1 + $2))")
	audit, _ := s.rig.CLI("audit", "export")
	commands := map[string]bool{}
	for line := range strings.Lines(audit) {
		var entry struct {
			Request string `json:"request_id"`
			Detail  struct{ Tool, Confinement string }
		}
		s.rig.Must(json.Unmarshal([]byte(line), &entry))
		if entry.Detail.Tool != "execute_command" {
			continue
		}
		commands[entry.Request] = true
		if how := entry.Detail.Confinement; !strings.HasPrefix(how, "sandboxed") && !strings.HasPrefix(how, "look-only") {
			t.Errorf("a command was not confined: %s", line)
		}
	}
	if len(commands) != 7 {
		t.Errorf("the audit log holds %d commands:\n%s", len(commands), audit)
	}
}

const fixTheShop = "clone the shop, fix the failing test and push"

func TestFixingTheShopTakesOneCardIfTheFirstCommandShowsTheHost(t *testing.T) {
	r := install(t, telegramsim.New())
	s := newShop(r)
	play(r, fix(run("git clone "+s.url, "Exit code 0")), "Pushed.")
	mark, thread := ask(r, fixTheShop)
	card := r.AwaitCard(mark, "git clone")
	wantInOrder(t, card.Text, fixTheShop, "Clone the shop, fix", "git clone", "sandboxed", s.host+" (private)")
	r.Press(card, owner, "Approve task")
	r.Await(mark, "Pushed.")

	s.wantPushed(t)
	wantInOrder(t, record(r, thread),
		"git clone", ", task approved by", "ls shop", "sh test.sh exit code 1", "cat shop/total.sh",
		"Edit shop/total.sh done", "sh test.sh exit code 0", "git -c", "git push exit code 0, under the task approval")
	wantCards(r, 1)
}

func TestFixingTheShopTakesASecondCardForAHostThatTheFirstDidNotShow(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, chat sim.Platform) {
		r := install(t, chat)
		s := newShop(r)
		write(r, filepath.Join(r.Workdir, "shop.url"), s.url)
		play(r, fix(run(`git clone "$(cat shop.url)"`, "Exit code 0")), "Pushed.")
		mark, thread := ask(r, fixTheShop)
		r.Press(r.AwaitCard(mark, "git clone"), owner, "Approve task")
		r.Press(r.AwaitCard(mark, "connect to "+s.host), owner, "Approve")
		r.Await(mark, "Pushed.")

		s.wantPushed(t)
		wantInOrder(t, record(r, thread), "git clone", "task approved by", s.host, "approved by", "git push exit code 0")
		wantCards(r, 2)
	})
}
