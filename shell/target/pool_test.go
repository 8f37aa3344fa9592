package target_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/target"
	"gateway/test/reexec"
	"gateway/test/wait"
)

func TestHostFollowsTheChannelsSandbox(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", nil)
	outside := t.TempDir()
	write := shell.Command{Script: `touch "$1/x"`, Args: []string{outside}}
	if res := r.try(write); res.err != nil || res.Code == 0 || len(res.steps) > 0 {
		t.Errorf("outside the sandbox: %+v", res)
	}
	r.target.Channel.Sandbox.Write = []string{outside}
	if res := r.try(write); res.err != nil || res.Code != 0 {
		t.Errorf("under sandbox.write: %+v", res)
	}
	r.close()
	if err := r.try(write).err; !errors.Is(err, target.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestOneEnvironmentPerChannelAndAgent(t *testing.T) {
	t.Parallel()
	r := newRig(t, "local", nil)
	r.env.Setup = []string{"echo made >>log"}
	var wg sync.WaitGroup
	for i := range 10 {
		target := r.target
		target.Agent = []string{"a", "b"}[i%2]
		wg.Go(func() {
			if res := r.tryAs(t.Context(), target, shell.Command{Script: "true"}); res.err != nil {
				t.Error(res.err)
			}
		})
	}
	wg.Wait()
	if res := r.try(shell.Command{Script: "cat log"}); res.out != "made\nmade\n" || len(res.steps) > 0 {
		t.Errorf("%+v", res)
	}
}

const untilGo = `until test -e go; do sleep 0.05; done`

func (r *rig) letGo() {
	if err := os.WriteFile(r.workspace("go"), nil, 0o600); err != nil {
		r.Fatal(err)
	}
}

func TestWaiterWhoLeavesDoesNotSpoilThePreparing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "local", nil)
	r.env.Setup = []string{"echo made >>log; " + untilGo}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := r.pool.Prepare(ctx, r.target, func(string) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("Prepare: %v", err)
	}
	r.letGo()
	r.want("cat log", "made")
}

func TestCloseEndsPreparing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "local", nil)
	r.env.Setup = []string{untilGo}
	if _, err := run(t.Context(), r.pool, r.target, shell.Command{Script: "true"}, func(string) { r.close() }); err == nil {
		t.Error("the command ran")
	}
	r.wantNothingLeft()
}

// reloaded returns the target as a reload would, with its environment changed by edit.
func (r *rig) reloaded(edit func(*config.Environment)) target.Target {
	cfg, ch, env := *r.target.Config, *r.target.Channel, *r.env
	edit(&env)
	ch.Environment, cfg.Channels = &env, []*config.Channel{&ch}
	r.pool.Retire(&cfg)
	return target.Target{Config: &cfg, Channel: &ch, Agent: r.target.Agent}
}

func TestReplacedOnlyWhenChangedAndIdle(t *testing.T) {
	t.Parallel()
	r := newRig(t, "local", nil)
	home := r.sh(`echo "$HOME"`)
	r.target = r.reloaded(func(e *config.Environment) { e.Pos.Line = 40 })
	r.want(`echo "$HOME"`, home)

	started, ended := make(chan struct{}), make(chan result)
	go func(old target.Target) {
		signal := onOutput(sync.OnceFunc(func() { close(started) }))
		ended <- r.tryAs(t.Context(), old, shell.Command{Script: "echo; " + untilGo + `; test -d "$HOME"`, Output: signal})
	}(r.target)
	<-started
	r.target = r.reloaded(func(e *config.Environment) { e.Env = map[string]string{"V": "new"} })
	r.want(`echo $V`, "new")
	if n := r.records(); n != 2 {
		t.Errorf("%d environments while the old one is busy", n)
	}
	r.letGo()
	if res := <-ended; res.err != nil || res.Code != 0 {
		t.Errorf("the old command: %+v", res)
	}
	wait.Until(r, "the old environment goes", func() bool { return r.records() == 1 })
	r.pool.Retire(&config.Config{})
	wait.Until(r, "the removed channel's environment goes", func() bool { return r.records() == 0 })
}

func TestSweepContactsNobodyWithoutARecord(t *testing.T) {
	each(t, []string{"e2b"}, func(t *testing.T, r *rig) {
		if err := r.pool.Sweep(t.Context(), r.target.Config); err != nil || r.vendor.Calls() != 0 {
			t.Errorf("%v after %d calls", err, r.vendor.Calls())
		}
	})
}

type doomedGateway struct {
	Dir, Instance, Workspace string
	Channel                  config.Environment
	Hosts                    []string
}

func TestMain(m *testing.M) {
	reexec.Dispatch()
	plan, doomed := os.LookupEnv("DOOMED_GATEWAY")
	if !doomed {
		// These tests mostly wait, so more may run at once than there are cores.
		_ = flag.Set("test.parallel", "32")
		os.Exit(m.Run())
	}
	var g doomedGateway
	if err := json.Unmarshal([]byte(plan), &g); err != nil {
		panic(err) // if this copy ran the tests, each would start further copies without end
	}
	on := target.Target{
		Config:  &config.Config{Gateway: config.Gateway{Workspace: g.Workspace}},
		Channel: &config.Channel{Environment: &g.Channel, Sandbox: config.Sandbox{Network: config.NetworkOpen, Hosts: g.Hosts}},
	}
	pool := target.NewPool(target.Options{Dir: g.Dir, Instance: g.Instance})
	fmt.Println(run(context.Background(), pool, on, shell.Command{Script: "echo running; sleep 300", Output: os.Stdout}, nil))
}

func TestSweepRemovesWhatACrashLeft(t *testing.T) {
	each(t, backends, func(t *testing.T, r *rig) {
		if r.env.Backend == "docker" {
			r.env.Network, r.target.Channel.Sandbox.Hosts = "allowlist", []string{"example.com"}
		}
		plan, _ := json.Marshal(doomedGateway{r.opts.Dir, r.opts.Instance, r.workspace(""), *r.env, r.target.Channel.Sandbox.Hosts})
		gateway := exec.CommandContext(t.Context(), os.Args[0])
		gateway.Env = append(os.Environ(), "DOOMED_GATEWAY="+string(plan))
		out, _ := gateway.StdoutPipe()
		if err := gateway.Start(); err != nil {
			t.Fatal(err)
		}
		if line, _ := bufio.NewReader(out).ReadString('\n'); line != "running\n" {
			t.Fatalf("the gateway said %q", line)
		}
		if err := r.pool.Sweep(t.Context(), r.target.Config); err != nil || r.records() != 1 {
			t.Errorf("Sweep beside a live gateway: %v, leaving %d records", err, r.records())
		}

		if err := gateway.Process.Kill(); err != nil || gateway.Wait() == nil {
			t.Fatalf("killing the gateway: %v", err)
		}
		if r.env.Backend == "docker" {
			wait.Until(r, "the containers end unaided", func() bool { return len(r.docker("ps")) == 0 })
		}
		if err := r.pool.Sweep(t.Context(), r.target.Config); err != nil {
			t.Error(err)
		}
		r.wantNothingLeft()
	})
}

func BenchmarkHostCommand(b *testing.B) {
	r := newRig(b, "", nil)
	for b.Loop() {
		r.sh("true")
	}
}
