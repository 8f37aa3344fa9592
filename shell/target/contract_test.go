package target_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"gateway/config/secret"
	"gateway/shell"
)

// wantEnded checks that the processes whose ids are in a file no longer run.
func (r *rig) wantEnded(file string) {
	r.Helper()
	r.want(`test -s `+file+` && for p in $(cat `+file+`); do grep -s '^State:.[^Z]' /proc/$p/status; done; echo checked`, "checked")
}

var contract = map[string]func(*rig){
	"both streams in order": func(r *rig) {
		r.want(`echo one; echo two >&2; printf 'thr\377\0ee'`, "one\ntwo\nthr\377\x00ee")
	},
	"exit code": func(r *rig) {
		for script, want := range map[string]int{"echo exit 0 >&2; exit 7": 7, "kill -9 $$": 137, "no-such-program": 127} {
			if res := r.try(shell.Command{Script: script}); res.err != nil || res.Code != want || res.TimedOut || res.Stopped {
				r.Errorf("%s: %+v, want code %d", script, res, want)
			}
		}
	},
	"folder": func(r *rig) {
		start := r.sh(`mkdir "sub dir"; pwd`)
		for _, dir := range []string{"sub dir", start + "/sub dir", r.workspace("sub dir")} {
			if res := r.try(shell.Command{Script: "pwd", Dir: dir}); res.out != start+"/sub dir\n" {
				r.Errorf("in %s: %+v", dir, res)
			}
		}
		if res := r.try(shell.Command{Script: "echo ran", Dir: "missing"}); res.err == nil && res.Code == 0 || strings.Contains(res.out, "ran\n") {
			r.Errorf("in a missing folder: %+v", res)
		}
	},
	"variables": func(r *rig) {
		res := r.try(shell.Command{Script: `echo "$GREETING|$id|$STAGE|$DAEMON_SECRET"`, Env: []string{"STAGE=a=b"}})
		if res.out != "it's $(here)\nand there|7|a=b|\n" {
			r.Errorf("%+v", res)
		}
	},
	"arguments stay text": func(r *rig) {
		if got := r.sh(`printf '[%s]' "$@"`, "a b", "", "$(id)", "it's\n", "-n"); got != "[a b][][$(id)][it's\n][-n]" {
			r.Errorf("got %q", got)
		}
	},
	"nothing secret is in an argument list": func(r *rig) {
		// The brackets keep grep from finding its own arguments.
		script := ": hush-script\n" + `grep -las 'hush[-]' /proc/[0-9]*/cmdline; ` +
			`grep -las 'hush[-]script' /proc/[0-9]*/environ; grep -las '[g]ateway_input' /proc/$$/cmdline | wc -l; echo "$1 $TOKEN"`
		res := r.try(shell.Command{Script: script, Args: []string{"hush-argument"}, Env: []string{"TOKEN=hush-variable"}})
		if res.out != "1\nhush-argument hush-variable\n" {
			r.Errorf("%+v", res)
		}
	},
	"longest command": func(r *rig) { r.want(": "+strings.Repeat("'x' ", 4090)+"; echo ok", "ok") },
	"no input":        func(r *rig) { r.want(`cat; read x || test -t 0 || echo none`, "none") },
	"setup ran once":  func(r *rig) { r.want(`cat setup.log`, "first\nsecond") },
	"time-out": func(r *rig) {
		c := shell.Command{Script: `sleep 300 & echo $! $$ >timed; echo so far; sleep 300`, Timeout: 2 * time.Second}
		res := r.try(c)
		for res.TimedOut && !strings.Contains(res.out, "so far") && c.Timeout < patience/4 { // a busy machine was slow to start it
			c.Timeout *= 2
			res = r.try(c)
		}
		if res.err != nil || !res.TimedOut || res.Stopped || res.Code == 0 || !strings.HasPrefix(res.out, "so far\n") {
			r.Errorf("%+v", res)
		}
		r.wantEnded("timed")
	},
	"cancellation of a command that ignores TERM": func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		res := r.tryAs(ctx, r.target, shell.Command{Script: `trap '' TERM; sleep 300 & echo $! $$ >stopped; echo go; wait`, Output: onOutput(cancel)})
		if res.err != nil || !res.Stopped || res.TimedOut || res.Code != 137 {
			r.Errorf("%+v", res)
		}
		r.wantEnded("stopped")
	},
	"leftovers end and are named": func(r *rig) {
		res := r.try(shell.Command{Script: `setsid sleep 301 & echo $! >left; until grep -qa ^sleep /proc/$!/cmdline; do sleep 0.1; done`})
		if res.err != nil || res.Code != 0 || !strings.Contains(strings.Join(res.Killed, "\n"), "sleep 301") {
			r.Errorf("%+v", res)
		}
		r.wantEnded("left")
	},
	"detached work outlives its command": func(r *rig) {
		script := `(for i in $(seq 600); do test -e go && break; sleep 0.2; done; touch went) >/dev/null 2>&1 & echo started`
		if res := r.try(shell.Command{Script: script, Detach: true}); res.err != nil || res.out != "started\n" {
			r.Errorf("%+v", res)
		}
		r.sh(`touch go; until test -e went; do sleep 0.1; done`)
	},
	"output cap": func(r *rig) {
		out := shell.NewCapture()
		res := r.try(shell.Command{Script: `echo head; head -c 14000000 /dev/zero; echo tail; exit 3`, Output: out})
		got := out.Summary(16 << 10)
		if res.err != nil || res.Code != 3 || !strings.HasPrefix(got, "head\n") || !strings.HasSuffix(got, "tail\n") || out.Total() < 10<<20 {
			r.Errorf("%+v after %d bytes", res, out.Total())
		}
	},
}

func TestContract(t *testing.T) {
	each(t, backends, func(t *testing.T, r *rig) {
		r.env.Env = map[string]string{"GREETING": "it's $(here)\nand there", "id": "7", "STAGE": "file"}
		r.env.Setup = []string{"echo first | tee setup.log", "echo second >>setup.log"}
		first := r.try(shell.Command{Script: "true"})
		if first.err != nil || !slices.Contains(first.steps, "setup 2 of 2: echo second >>setup.log") {
			t.Fatalf("%+v", first)
		}
		if r.logs.FilterField(zap.String("line", "first")).Len() != 1 {
			t.Error("setup's output is not in the log")
		}
		// All at once, since commands in one environment must not disturb each other.
		var wg sync.WaitGroup
		for name, check := range contract {
			wg.Go(func() {
				t.Run(name, func(t *testing.T) {
					own := *r
					own.TB = t
					check(&own)
				})
			})
		}
		wg.Wait()
		r.close()
		r.wantNothingLeft()
	})
}

func TestFailedSetupLeavesNothingBehind(t *testing.T) {
	each(t, backends, func(t *testing.T, r *rig) {
		r.target.Config.Secrets = []secret.Value{secret.New("hunter2-token")}
		r.env.Setup = []string{"true", "echo no such thing as hunter2-token >&2; exit 4", "echo never"}
		res := r.try(shell.Command{Script: `touch "$1"`, Args: []string{r.workspace("ran")}})
		r.wantError(res.err, "setup 2 of 3", "exit code 4", "\nno such thing as [secret]")
		if errors.Is(res.err, shell.ErrOutcomeUnknown) || strings.Contains(res.err.Error(), "hunter2") {
			t.Errorf("error: %v", res.err)
		}
		if _, err := os.Stat(r.workspace("ran")); err == nil {
			t.Error("the command ran")
		}
		r.wantNothingLeft()
	})
}

func TestLookOnlyIsRefusedAndUnconfinedStaysInside(t *testing.T) {
	t.Parallel()
	r := newRig(t, "docker", nil)
	r.wantError(r.try(shell.Command{Script: "true", Mode: shell.LookOnly}).err, "looking only")
	if res := r.try(shell.Command{Script: "pwd", Mode: shell.Unconfined}); res.out != "/workspace\n" {
		t.Errorf("%+v", res)
	}
}
