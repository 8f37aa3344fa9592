package target_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateway/shell"
	"gateway/test/sim/boxsim"
)

var clouds = backends[2:]

func TestRateLimitsAndSlowStartsAreWaitedOut(t *testing.T) {
	each(t, clouds, func(t *testing.T, r *rig) {
		r.vendor.Misbehave(boxsim.Faults{Throttle: 1, SlowStart: 2})
		r.want("echo up", "up")
		if n := len(r.vendor.Boxes()); n != 1 {
			t.Errorf("%d sandboxes", n)
		}
	})
}

func TestVendorTroubleIsAnErrorAndIsNotRemembered(t *testing.T) {
	each(t, clouds, func(t *testing.T, r *rig) {
		touch := shell.Command{Script: `touch "$1"`, Args: []string{r.workspace("ran")}}
		r.vendor.Misbehave(boxsim.Faults{NeverStart: true})
		r.wantError(r.try(touch).err, "cannot prepare the "+r.env.Backend)
		r.wantNothingLeft()

		r.vendor.Misbehave(boxsim.Faults{Down: true})
		r.wantError(r.try(touch).err, "service unavailable")
		if _, err := os.Stat(r.workspace("ran")); err == nil {
			t.Error("the command ran")
		}

		r.vendor.Misbehave(boxsim.Faults{})
		r.want("echo up", "up")
		if err := r.pool.Sweep(t.Context(), r.target.Config); err != nil || r.records() != 1 || len(r.vendor.Boxes()) != 1 {
			t.Errorf("Sweep: %v, leaving %d records", err, r.records())
		}
	})
}

func TestMissingOrWrongKeyIsNamedAndNotShown(t *testing.T) {
	if !apart(t) {
		return
	}
	for _, name := range clouds {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, name, nil)
			r.vendor = vendors[name](t)
			r.vendor.Use(t)
			for _, key := range []string{"", "wrong-key-123456"} {
				t.Setenv(r.vendor.KeyName, key)
				err := r.try(shell.Command{Script: "true"}).err
				r.wantError(err, r.vendor.KeyName)
				if err != nil && strings.Contains(err.Error(), "wrong-key") {
					t.Errorf("the key is in %v", err)
				}
				r.wantNothingLeft()
			}
		})
	}
}

func TestExpiredSandboxIsMadeAgain(t *testing.T) {
	each(t, clouds, func(_ *testing.T, r *rig) {
		r.env.Setup = []string{"echo setup >>log"}
		r.sh("true")
		r.vendor.Expire()
		// The stand-in's folder outlives its sandboxes, and so shows all that ran.
		r.want("echo command >>log; cat log", "setup\nsetup\ncommand")
	})
}

func TestRunnerWhoseSandboxHasGoneSendsNothingAndMakesNoOther(t *testing.T) {
	each(t, clouds, func(t *testing.T, r *rig) {
		runner, err := r.pool.Prepare(t.Context(), r.target, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer runner.Close()
		r.vendor.Expire()
		if _, err := runner.Run(t.Context(), shell.Command{Script: "echo first >>log"}); !errors.Is(err, shell.ErrNotSent) {
			t.Errorf("got %v", err)
		}
		if n := len(r.vendor.Boxes()); n != 0 {
			t.Errorf("%d sandboxes", n)
		}
		r.want("echo second >>log; cat log", "second")
	})
}

func TestCommandIsNotSentAgainWhenItsAnswerIsLost(t *testing.T) {
	each(t, clouds, func(t *testing.T, r *rig) {
		r.sh("true")
		r.vendor.Misbehave(boxsim.Faults{LoseAnswer: "echo once"})
		// Back ends that poll find the result after all; those that stream cannot.
		polls := r.env.Backend == "daytona" || r.env.Backend == "flyio"
		if err := r.try(shell.Command{Script: "echo once >>log"}).err; polls && err != nil || !polls && !errors.Is(err, shell.ErrOutcomeUnknown) {
			t.Errorf("error: %v", err)
		}
		if log, _ := os.ReadFile(filepath.Join(r.env.WorkingDir, "log")); string(log) != "once\n" {
			t.Errorf("log: %q", log)
		}
	})
}

func TestDefinitionAndLifetimeReachTheVendor(t *testing.T) {
	want := map[string][]string{
		"e2b":     {`"templateID":"base"`, `"timeout":900`, `"secure":true`, `"allowOut":["*.example.com","192.0.2.7/32"]`, `"denyOut":["0.0.0.0/0"]`},
		"daytona": {`"FROM python:3.12-slim"`, `"cpu":2`, `"memory":1`, `"autoStopInterval":15`, `"autoDeleteInterval":0`, `"networkAllowList":"192.0.2.7/32"`},
		"flyio":   {`"image":"python:3.12-slim"`, `"cpus":2`, `"memory_mb":1024`, `"auto_destroy":true`, `"policy":"no"`, `-le 15`},
		"modal":   {`"image":"python:3.12-slim"`, `"cpu":[2,2]`, `"memory":[1024,1024]`, `"timeout":86400`, `-le 15`, `[{"domains":["*.example.com"]},{"cidrs":["192.0.2.7/32"]},{"block":[]}]`},
	}
	off := map[string]string{"e2b": `"allow_internet_access":false`, "daytona": `"networkBlockAll":true`, "modal": `"block_network":true`}
	each(t, clouds, func(t *testing.T, r *rig) {
		check := func(parts ...string) {
			r.sh("true")
			var sent bytes.Buffer
			if err := json.Compact(&sent, r.vendor.Boxes()[0].Request); err != nil {
				t.Fatal(err)
			}
			for _, part := range append(parts, r.opts.Instance) {
				if !strings.Contains(sent.String(), part) {
					t.Errorf("%s lacks %s", &sent, part)
				}
			}
			r.restart()
		}
		r.env.CPU = 2
		closed, filters := off[r.env.Backend]
		if filters {
			r.env.Network = "off"
			check(closed)
			r.env.Network, r.target.Channel.Sandbox.Hosts = "allowlist", []string{"*.example.com", "192.0.2.7"}
		}
		if r.env.Backend == "daytona" { // which takes names only at its own address
			r.target.Channel.Sandbox.Hosts = []string{"192.0.2.7"}
		}
		check(want[r.env.Backend]...)
	})
}

func TestE2BRefusesWhatItsTemplateLacks(t *testing.T) {
	each(t, []string{"e2b"}, func(_ *testing.T, r *rig) {
		r.env.MemoryMB = 4096
		r.wantError(r.try(shell.Command{Script: "true"}).err, "2 CPUs and 512 MB")
		r.wantNothingLeft()
		r.env.Image = "python:3.12-slim"
		r.wantError(r.try(shell.Command{Script: "true"}).err, "image names a template")
	})
}

func TestE2BSandboxThatIsEndingIsMadeAgain(t *testing.T) {
	each(t, []string{"e2b"}, func(_ *testing.T, r *rig) {
		r.env.Setup = []string{"echo setup >>log"}
		r.sh("true")
		for _, status := range []int{400, 409} {
			r.vendor.Misbehave(boxsim.Faults{Ending: status})
			r.sh("true")
		}
		r.want("cat log", "setup\nsetup\nsetup")
	})
}

func TestDaytonaSandboxIsRemovedOnceItsStateHasSettled(t *testing.T) {
	each(t, []string{"daytona"}, func(_ *testing.T, r *rig) {
		r.sh("true")
		r.vendor.Misbehave(boxsim.Faults{SlowStart: 2})
		r.restart()
		r.wantNothingLeft()
	})
}

func TestFlyAppWithSecretsIsRefused(t *testing.T) {
	if !apart(t) {
		return
	}
	r := newRig(t, "flyio", nil)
	r.vendor = vendors["flyio"](t)
	r.vendor.Use(t)
	t.Setenv("FLY_APP_NAME", "shop")
	r.wantError(r.try(shell.Command{Script: "true"}).err, "DATABASE_URL", "FLY_APP_NAME")
	r.wantNothingLeft()
}

func TestModalSaysHowToInstallItsClient(t *testing.T) {
	each(t, []string{"modal"}, func(t *testing.T, r *rig) {
		module := filepath.Join(r.vendor.Variables["PYTHONPATH"], "modal.py")
		if err := os.WriteFile(module, []byte(`raise ModuleNotFoundError("No module named 'modal'")`), 0o600); err != nil {
			t.Fatal(err)
		}
		r.wantError(r.try(shell.Command{Script: "true"}).err, "pip install -U modal")
		r.wantNothingLeft()
	})
}
