package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/local"
	"gateway/shell/target"
)

// probe tries three things, and prints those that worked. A confined command can do only the first.
const probe = `{
  echo x >inside && echo "write its workspace"
  echo x >"$1/outside" && echo "write outside its workspace"
  read -r x <"$1/private" && echo "read a private file"
  true
} 2>/dev/null`

// checkConfinement runs a command under each channel's sandbox.
func (d *doctor) checkConfinement(ctx context.Context) Checks {
	var checks Checks
	for _, ch := range d.cfg.Channels {
		name := ch.Name + " confinement"
		switch {
		case !ch.Shell.Allow && len(ch.Commands) == 0:
		case !ch.OnHost():
			checks = append(checks, warn(name, "not tried: commands run in "+target.Describe(ch), "run `gateway env check --channel "+ch.Name+"`, which makes it, runs a command there and removes it"))
		case ch.Sandbox.Off:
			checks = append(checks, warn(name, "off, so commands can read the gateway's secrets", "remove `sandbox: off`"))
		default:
			checks = append(checks, d.trySandbox(ctx, name, ch.Sandbox))
		}
	}
	if len(checks) == 0 { // no channel runs commands yet, so a failure is only a warning
		c := d.trySandbox(ctx, "confinement", d.cfg.Terminal.Sandbox)
		if c.Status == Failed {
			c.Status = Warning
		}
		return Checks{c}
	}
	return checks
}

func (d *doctor) trySandbox(ctx context.Context, name string, box config.Sandbox) Check {
	if err := d.host.Unconfinable; err != nil {
		return fail(name, err.Error(), "use Linux 5.19 or later with Landlock allowed, or name an environment; until then every command is unconfined")
	}
	for _, path := range box.Write {
		if _, err := os.Stat(path); err != nil {
			return fail(name, "sandbox.write: "+err.Error(), "create it, or take it off the list")
		}
	}
	dir, err := os.MkdirTemp("", "gateway-doctor-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = os.WriteFile(filepath.Join(dir, "private"), []byte("x\n"), 0o600)
	}
	if err != nil {
		return fail(name, "no scratch folder for the trial: "+err.Error(), "set TMPDIR to a writable folder")
	}

	// The channel's own paths show that the kernel takes them. They may well
	// cover the scratch folder, so the fence itself is tried without them.
	box.Off = false
	_, own := d.runProbe(ctx, dir, box, "true")
	did, plain := d.runProbe(ctx, dir, config.Sandbox{LooseAttributes: box.LooseAttributes}, probe)
	if err := errors.Join(own, plain); err != nil {
		return failWith(name, err.Error(), "check the paths under `sandbox`, and that no system call filter withholds seccomp")
	}
	if did != "write its workspace" {
		return fail(name, fmt.Sprintf("a confined command should only write its workspace, and could: %q", did), "name an environment, and let nothing run unasked on this host")
	}
	if box.LooseAttributes {
		return warn(name, "it holds, but commands can change the modes and times of the config, the state and all else of this user's", "remove `guard_attributes: false`, if this host allows")
	}
	return pass(name, "a command wrote its workspace, and could neither write elsewhere nor read a private file")
}

func (d *doctor) runProbe(ctx context.Context, dir string, box config.Sandbox, script string) (string, error) {
	private := append([]string{filepath.Join(dir, "private")}, d.cfg.Private...)
	runner := local.New(local.Options{
		Workspace: filepath.Join(dir, "workspace"), Home: filepath.Join(dir, "home"),
		Sandbox: box, Private: private, Variables: d.cfg.Environ(),
	})
	defer runner.Close()
	var out strings.Builder
	exit, err := runner.Run(ctx, shell.Command{Script: script, Args: []string{dir}, Mode: shell.Confined, Timeout: 30 * time.Second, Output: &out})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("the trial command exited with %d: %s", exit.Code, &out)
	}
	return strings.TrimSpace(out.String()), err
}
