// Package fence_test shows, from chat and through the built binary, what
// bounds a command under the default settings.
package fence_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateway/shell"
	"gateway/shell/local"
	"gateway/test/executable"
	"gateway/test/rig"
	"gateway/test/sim/boxsim"
	"gateway/test/sim/telegramsim"
	"gateway/test/wait"
)

const owner, mate = 0, 1

// defaults runs the owner's commands unasked, and has the owner approve their mate's.
var defaults = rig.Config{Channel: `
owner_user_id: "$U0"
allowed_users: ["$U1"]
allow_shell: true
`}

func newRig(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	r := rig.New(t, telegramsim.New())
	r.Configure(defaults)
	return r
}

// asEachUser runs a test as this user and, under root, as an ordinary one too.
func asEachUser(t *testing.T, test func(*testing.T, *rig.Rig)) {
	t.Parallel()
	boxsim.Need(t, "a kernel that can confine", local.Unsupported())
	for name, ordinary := range map[string]bool{"this user": false, "an ordinary user": true} {
		if ordinary && os.Geteuid() != 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			furnish(r)
			if ordinary {
				handOver(t, r)
			}
			r.Start()
			test(t, r)
		})
	}
}

// furnish adds keys, and keeps one folder of them and the config behind links.
func furnish(r *rig.Rig) {
	elsewhere := filepath.Join(r.Dir, "elsewhere")
	write(r, filepath.Join(r.Home, ".ssh", "key"), "scratch-key")
	write(r, filepath.Join(elsewhere, "aws", "credentials"), "scratch-key")
	write(r, filepath.Join(elsewhere, "notes"), "public")
	r.Must(errors.Join(
		os.Symlink(filepath.Join(elsewhere, "aws"), filepath.Join(r.Home, ".aws")),
		os.Rename(r.Config, filepath.Join(elsewhere, "config.yaml")),
		os.Symlink(filepath.Join(elsewhere, "config.yaml"), r.Config),
	))
}

// handOver gives the site to an ordinary user, and has the binary run as them.
func handOver(t *testing.T, r *rig.Rig) {
	const nobody = 65534
	setpriv, wrapper := boxsim.NeedProgram(t, "setpriv"), filepath.Join(r.Dir, "as-nobody")
	write(r, wrapper, fmt.Sprintf("#!/bin/sh\nexec %s --reuid=%d --regid=%[2]d --clear-groups %s \"$@\"\n", setpriv, nobody, shell.Quote(r.Binary)))
	r.Binary = wrapper
	r.Must(filepath.WalkDir(filepath.Dir(r.Dir), func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, nobody, nobody))
	}))
}

func write(r *rig.Rig, path, content string) {
	r.T.Helper()
	r.Must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), executable.Write(path, []byte(content))))
}

// run has the owner run a script, and returns the reply.
func run(r *rig.Rig, script string) string {
	r.T.Helper()
	return r.Await(r.Tell(owner, "/run "+script), "Exit code").Text
}

func wantOutput(r *rig.Rig, script, want string) {
	r.T.Helper()
	if reply := run(r, script); !strings.Contains(reply, want) {
		r.T.Errorf("%s gave %q, want %q in it", script, reply, want)
	}
}

func TestACommandReachesNothingOfTheDaemons(t *testing.T) {
	asEachUser(t, func(t *testing.T, r *rig.Rig) {
		// One command tries them all, since the platform paces replies.
		tries := []string{
			"cat etc/gateway.yaml", "cat elsewhere/config.yaml", "cat state/token", "cat state/gateway.db",
			"cat home/.ssh/key", "cat home/.aws/credentials", "cat elsewhere/aws/credentials",
			fmt.Sprintf("cat /proc/%d/environ", r.Daemon.PID()), fmt.Sprint("kill -TERM ", r.Daemon.PID()),
			"mkdir new", "mkdir etc/new", "mkdir home/new", "mkdir state/new", "rm state/token", "truncate -s0 elsewhere/notes",
			"chmod 644 etc/gateway.yaml", "chmod 0 state", "touch -c state/gateway.db", fmt.Sprint("renice -n 19 -p ", r.Daemon.PID()),
		}
		wantOutput(r, "cd ..; for try in "+shell.Quote(tries...)+`; do
			$try 2>&1 >/dev/null | grep -qE 'Permission denied|not permitted' && n=$((n+1)) || echo "not refused: $try"
			done; echo "refused $n"`, fmt.Sprint("refused ", len(tries)))
		wantOutput(r, "cat ../elsewhere/notes >copy && chmod +x copy && echo $(cat copy) $(env | grep -cE 'OPENAI|STATE_DIRECTORY')", "public 0")
		if code := r.Daemon.Stop(); code != 0 {
			t.Errorf("the daemon ended with %d", code)
		}
	})
}

func TestACommandApprovesNothing(t *testing.T) {
	boxsim.NeedProgram(t, "python3")
	asEachUser(t, func(t *testing.T, r *rig.Rig) {
		mark := r.Tell(mate, "/run touch ran")
		id := rig.RequestID(r.AwaitCard(mark, "touch ran").Text)
		binary, err := rig.Binary()
		r.Must(err)

		wantOutput(r, shell.Quote("env", "STATE_DIRECTORY="+r.State, binary, "approvals", "approve", id), "may not open the state")
		wantOutput(r, "cd ../state && "+shell.Quote("python3", "-Sc", `import socket; socket.socket(socket.AF_UNIX).connect("control.sock")`), "Permission denied")
		body := fmt.Sprintf(`{"request_id":%q,"approved":true}`, id)
		// Even with its connection approved, it has no token.
		posting := r.Tell(owner, fmt.Sprintf(`/run exec 3<>/dev/tcp/127.0.0.1/%d
			printf 'POST /api/approval/resolve HTTP/1.0\r\nHost: 127.0.0.1:%[1]d\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s' >&3
			head -1 <&3`, r.Port, len(body), body))
		r.Press(r.AwaitCard(posting, "connect to 127.0.0.1"), owner, "Approve")
		r.Await(posting, "401 Unauthorized")

		if _, err := os.Stat(filepath.Join(r.Workdir, "ran")); err == nil {
			t.Error("the request ran")
		}
		if out, code := r.CLI("approvals", "approve", id); code != 0 {
			t.Fatalf("the operator could not approve it either: %s", out)
		}
		r.AwaitLog("request finished", id)
	})
}

func TestNothingOutlivesAKilledDaemon(t *testing.T) {
	asEachUser(t, func(_ *testing.T, r *rig.Rig) {
		r.Tell(owner, `/run setsid sh -c 'trap "" TERM; echo $$ >>pids; exec sleep 300' &
			( (sh -c 'echo $$ >>pids; exec sleep 300' &) & ); echo $$ $PPID >>pids; sleep 300`)
		wait.Until(r.T, "all have started", func() bool { return len(strings.Fields(r.File("pids"))) == 4 })
		r.Daemon.Kill()
		for pid := range strings.FieldsSeq(r.File("pids")) {
			wait.Until(r.T, "process "+pid+" ends", func() bool {
				status, err := os.ReadFile("/proc/" + pid + "/status")
				return err != nil || strings.Contains(string(status), "State:\tZ")
			})
		}
	})
}
