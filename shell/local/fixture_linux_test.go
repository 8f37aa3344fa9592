package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"gateway/config"
	"gateway/shell"
	"gateway/test/executable"
	"gateway/test/reexec"
)

const (
	secret   = "scratch-secret"
	patience = time.Minute
)

// TestMain gives the tests a scratch home and a secret in their environment.
// With DAEMON_IN set, the binary instead plays a daemon that runs one command.
func TestMain(m *testing.M) {
	reexec.Dispatch()
	if dir := os.Getenv("DAEMON_IN"); dir != "" {
		r := New(Options{Workspace: dir, Home: dir + "/own"})
		_, err := r.Run(context.Background(), shell.Command{Script: os.Args[1], Output: os.Stdout})
		fmt.Println(err)
		return
	}
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	os.Setenv("HOME", home)
	os.Setenv("BOT_TOKEN", secret)
	os.Setenv("PASSED_ON", "yes")
	m.Run()
}

// host is a scratch installation. Scripts find its folder in $ROOT.
type host struct {
	testing.TB
	root    string
	options Options
	abi     int
	runner  *Runner
}

func newHost(t testing.TB) *host {
	t.Helper()
	need(t, Unsupported())
	h := &host{TB: t, root: t.TempDir()}
	h.options = Options{
		Workspace: h.path("work"),
		Home:      h.path("state/commands"),
		Private:   []string{h.path("etc"), h.path("state")},
		Sandbox:   config.Sandbox{Network: config.NetworkOpen},
		Variables: new(config.Config).Environ(),
		Env:       []string{"ROOT=" + h.root},
	}
	h.write("etc/gateway.yaml", secret)
	h.write("state/gateway.db", secret)
	h.write("public/notes", "public")
	return h
}

// onEachABI runs a test on this kernel's Landlock and on the oldest that we accept.
func onEachABI(t *testing.T, test func(h *host)) {
	t.Parallel()
	for name, abi := range map[string]int{"newest": 0, "ABI 2": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t)
			h.abi = abi
			test(h)
		})
	}
}

// need skips a test for want of something, which in CI is a failure.
func need(t testing.TB, missing error) {
	t.Helper()
	if missing != nil && os.Getenv("CI") == "true" {
		t.Fatal(missing)
	} else if missing != nil {
		t.Skip(missing)
	}
}

func (h *host) needProgram(name string) {
	h.Helper()
	_, err := exec.LookPath(name)
	need(h.TB, err)
}

func (h *host) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *host) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(h.root, name)
}

func (h *host) write(name, content string) {
	h.Helper()
	h.must(os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	h.must(executable.Write(h.path(name), []byte(content)))
}

// started returns the runner, made from the options as they are at the first call.
func (h *host) started() *Runner {
	if h.runner == nil {
		h.runner = New(h.options)
		h.Cleanup(func() { h.runner.Close() })
		s, err := h.runner.setting()
		h.must(err)
		s.policy.MaxABI = h.abi
	}
	return h.runner
}

func (h *host) run(c shell.Command) (shell.Exit, string) {
	h.Helper()
	out := shell.NewCapture()
	c.Output, c.Timeout = out, cmp.Or(c.Timeout, 3*patience)
	exit, err := h.started().Run(h.Context(), c)
	h.must(err)
	return exit, out.Summary(16 << 10)
}

// works wants each script to succeed, and returns the last one's output.
func (h *host) works(mode shell.Mode, scripts ...string) (out string) {
	h.Helper()
	for _, script := range scripts {
		var exit shell.Exit
		if exit, out = h.run(shell.Command{Script: script, Mode: mode}); exit.Code != 0 {
			h.Errorf("%s\nended with %+v: %s", script, exit, out)
		}
	}
	return strings.TrimSpace(out)
}

// refuses wants each script to fail as a refusal, and to show no secret.
func (h *host) refuses(mode shell.Mode, scripts ...string) {
	h.Helper()
	for _, script := range scripts {
		exit, out := h.run(shell.Command{Script: script, Mode: mode})
		if exit.Code == 0 || !says(strings.ToLower(out), fileErrors+"|"+networkErrors+"|"+privilegeErrors) || strings.Contains(out, secret) {
			h.Errorf("%s\nwas not refused: %+v: %s", script, exit, out)
		}
	}
}

func python(code string) string { return "python3 -Sc " + shell.Quote(code) }

func (h *host) pids(text string) []int {
	h.Helper()
	var pids []int
	for field := range strings.FieldsSeq(text) {
		pid, err := strconv.Atoi(field)
		if err != nil || pid <= 1 {
			h.Fatalf("want process ids, got %q", text)
		}
		pids = append(pids, pid)
	}
	return pids
}

// gone is false for a zombie too.
func gone(pid int) bool { return syscall.Kill(pid, 0) != nil }
