package target_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/local"
	"gateway/shell/target"
	"gateway/test/sim/boxsim"
	"gateway/test/sim/daytonasim"
	"gateway/test/sim/dockertest"
	"gateway/test/sim/e2bsim"
	"gateway/test/sim/flysim"
	"gateway/test/sim/modalsim"
)

const patience = 2 * time.Minute

var vendors = map[string]func(testing.TB) *boxsim.Vendor{
	"e2b": e2bsim.New, "daytona": daytonasim.New, "flyio": flysim.New, "modal": modalsim.New,
}

var backends = []string{"local", "docker", "e2b", "daytona", "flyio", "modal"}

// rig is a pool with one channel on one back end.
type rig struct {
	testing.TB
	pool   *target.Pool
	opts   target.Options
	target target.Target
	env    *config.Environment
	vendor *boxsim.Vendor
	logs   *observer.ObservedLogs
}

// apart lets a test that sets variables run beside the others. It runs the
// test in a process of its own, and reports whether this is that process.
func apart(t *testing.T) bool {
	if os.Getenv("TEST_APART") == t.Name() {
		return true
	}
	t.Parallel()
	// The part of -run that picks subtests still applies.
	_, subtests, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=8m", "-test.run=^"+t.Name()+"$/"+subtests)
	if dir := flag.Lookup("test.gocoverdir").Value.String(); dir != "" {
		cmd.Args = append(cmd.Args, "-test.gocoverdir="+dir)
	}
	cmd.Env = append(os.Environ(), "TEST_APART="+t.Name(), "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	switch {
	case err != nil:
		t.Errorf("%v:\n%s", err, out)
	case bytes.Contains(out, []byte("--- SKIP")):
		t.Skipf("in whole or in part:\n%s", out)
	case !bytes.Contains(out, []byte("--- PASS: "+t.Name())):
		t.Errorf("it did not run:\n%s", out)
	}
	return false
}

// each runs test on the named back ends side by side. Their variables do not overlap.
func each(t *testing.T, names []string, test func(*testing.T, *rig)) {
	if !apart(t) {
		return
	}
	t.Setenv("DAEMON_SECRET", "leaked")
	started := map[string]*boxsim.Vendor{}
	for _, name := range names {
		if start := vendors[name]; start != nil {
			started[name] = start(t)
			started[name].Use(t)
		}
	}
	var wg sync.WaitGroup
	for _, name := range names {
		wg.Go(func() {
			t.Run(name, func(t *testing.T) {
				r := newRig(t, name, nil)
				r.vendor = started[name]
				test(t, r)
			})
		})
	}
	wg.Wait()
}

// newRig returns a rig for a back end, or for the plain host. Files go into Docker's image.
func newRig(t testing.TB, name string, files map[string][]byte) *rig {
	core, logs := observer.New(zap.InfoLevel)
	r := &rig{TB: t, logs: logs, opts: target.Options{Dir: t.TempDir(), Instance: rand.Text(), Log: zap.New(core)}}
	r.env = &config.Environment{Backend: name}
	ch := &config.Channel{Name: "ops", Environment: r.env, Sandbox: config.Sandbox{Network: config.NetworkOpen}}
	cfg := &config.Config{Channels: []*config.Channel{ch}, Agents: []*config.Agent{{Key: "a"}, {Key: "b"}}}
	cfg.Gateway.Workspace = t.TempDir()
	switch name {
	case "":
		ch.Environment = nil
		fallthrough
	case "local":
		boxsim.Need(t, "a kernel that can confine", local.Unsupported())
	case "docker":
		r.env.Image = dockertest.Busybox(t, files)
	default:
		r.env.WorkingDir = filepath.Join(t.TempDir(), "work")
	}
	r.target = target.Target{Config: cfg, Channel: ch, Agent: "a"}
	r.pool = target.NewPool(r.opts)
	t.Cleanup(r.close)
	return r
}

func (r *rig) workspace(name string) string {
	return filepath.Join(r.target.Config.Gateway.Workspace, name)
}

func (r *rig) close() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := r.pool.Close(ctx); err != nil {
		r.Errorf("Close: %v", err)
	}
}

// restart is a clean shutdown and a new start.
func (r *rig) restart() {
	r.close()
	r.pool = target.NewPool(r.opts)
}

type result struct {
	shell.Exit
	out   string
	steps []string
	err   error
}

func (r *rig) try(c shell.Command) result { return r.tryAs(r.Context(), r.target, c) }

func (r *rig) tryAs(ctx context.Context, target target.Target, c shell.Command) (res result) {
	out := shell.NewCapture()
	if c.Output == nil {
		c.Output = out
	}
	if c.Timeout == 0 {
		c.Timeout = patience
	}
	res.Exit, res.err = run(ctx, r.pool, target, c, func(step string) { res.steps = append(res.steps, step) })
	var kept strings.Builder
	_ = out.WriteKept(&kept, shell.KeptLimit) // a test sees what is missing
	res.out = kept.String()
	return res
}

func run(ctx context.Context, pool *target.Pool, on target.Target, c shell.Command, preparing func(string)) (shell.Exit, error) {
	runner, err := pool.Prepare(ctx, on, preparing)
	if err != nil {
		return shell.Exit{}, err
	}
	defer runner.Close()
	return runner.Run(ctx, c)
}

// sh runs a script that must succeed, and returns its output.
func (r *rig) sh(script string, args ...string) string {
	r.Helper()
	res := r.try(shell.Command{Script: script, Args: args})
	if res.err != nil || res.Code != 0 {
		r.Fatalf("%s: %+v", script, res)
	}
	return strings.TrimSpace(res.out)
}

func (r *rig) want(script, want string) {
	r.Helper()
	if got := r.sh(script); got != want {
		r.Errorf("%s printed %q, want %q", script, got, want)
	}
}

func (r *rig) wantError(err error, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			r.Errorf("error %v lacks %q", err, part)
		}
	}
}

// docker lists the ids of this pool's containers or networks.
func (r *rig) docker(list ...string) []string {
	return strings.Fields(dockertest.Docker(r, append(list, "-q", "--filter", "label="+box.InstanceLabel+"="+r.opts.Instance)...))
}

func (r *rig) records() int {
	entries, _ := os.ReadDir(filepath.Join(r.opts.Dir, "records"))
	return len(entries)
}

// wantNothingLeft looks at the back end itself, and at the pool's records.
func (r *rig) wantNothingLeft() {
	r.Helper()
	homes, _ := os.ReadDir(filepath.Join(r.opts.Dir, "homes"))
	left := len(homes)
	if r.vendor != nil {
		left += len(r.vendor.Boxes())
	} else if r.env.Backend == "docker" {
		left += len(r.docker("ps", "-a")) + len(r.docker("network", "ls"))
	}
	if left != 0 || r.records() != 0 {
		r.Errorf("%d things and %d records were left", left, r.records())
	}
}

// onOutput is a writer that only calls a function.
type onOutput func()

func (f onOutput) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}
