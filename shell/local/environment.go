package local

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/local/internal/limits"
)

// Backend describes an environment on this host: the channel's sandbox with a
// home of its own, which holds a virtual environment.
var Backend = box.Backend{Name: "local", OnHost: true, CanAsk: true, Check: check, Start: start, Remove: remove}

func check(s box.Spec, r *box.Refusals) {
	const orDocker = ", or use `backend: docker`"
	r.If("image", s.Image != "", "run an image", "remove image"+orDocker)
	r.If("packages.apt", len(s.Apt) > 0, "install apt packages", "install them on this host and remove packages.apt"+orDocker)
	r.If("resources", s.CPU != 0 || s.MemoryMB != 0 || s.GPU != "", "enforce resources", "remove resources"+orDocker)
	r.If("mount_paths", len(s.Mounts) > 0, "mount folders", "list them under sandbox.read or sandbox.write in place of mount_paths"+orDocker)
	r.If("network", s.Network == box.NetworkAllowlist && s.Sandbox.Off, "enforce `network: allowlist` under `sandbox: off`", "turn the sandbox on"+orDocker)
	r.If("network", s.Network == box.NetworkOff && s.Sandbox.Off, "enforce `network: off` under `sandbox: off`", "turn the sandbox on"+orDocker)
	r.If("network", s.Network == box.NetworkFull && !s.Sandbox.Off && s.Sandbox.Network == config.NetworkOff, "give `network: full` while sandbox.network is false", "remove one of the two")
}

// workingDir returns the folder of this host that working_dir stands for.
func workingDir(s box.Spec) string {
	if rel, ok := config.Relative(box.DefaultWorkingDir, s.WorkingDir); ok {
		return filepath.Join(s.Workspace, rel)
	}
	if filepath.IsAbs(s.WorkingDir) {
		return s.WorkingDir
	}
	return filepath.Join(s.Workspace, s.WorkingDir)
}

func needsVirtualEnv(s box.Spec) bool {
	return len(s.Pip) > 0 || slices.ContainsFunc(s.Setup, func(script string) bool {
		words := strings.Fields(script)
		return slices.Contains(words, "pip") || slices.Contains(words, "pip3")
	})
}

func homeOf(s box.Spec) string { return filepath.Join(s.Dir, "homes", s.Name) }

func start(ctx context.Context, s box.Spec, prepare box.Prepare) (shell.Runner, error) {
	if err := os.MkdirAll(homeOf(s), 0o700); err != nil {
		return nil, err
	}
	var steps []box.Step
	if len(s.Pip) > 0 {
		steps = append(steps, s.PipStep())
	}
	if len(s.Npm) > 0 {
		steps = append(steps, s.NpmStep())
	}
	if needsVirtualEnv(s) {
		venv := box.Step{Title: "making a virtual environment", Dir: "/", Script: `python3 -m venv "$VIRTUAL_ENV"`}
		steps = slices.Insert(steps, 0, venv)
	}
	installer := newEnvironment(forPackages(s))
	defer installer.Close()
	if err := prepare(ctx, installer, steps...); err != nil {
		return nil, err
	}
	e := newEnvironment(s)
	return e, prepare(ctx, e, s.SetupSteps()...)
}

// forPackages gives s the network that its packages come from, whatever its commands get.
func forPackages(s box.Spec) box.Spec {
	if s.Sandbox.Network == config.NetworkOpen {
		s.Network = box.NetworkFull
	} else if s.Network != box.NetworkFull {
		s.Network = box.NetworkAsk
	}
	return s
}

func remove(_ context.Context, s box.Spec) error { return RemoveTree(homeOf(s)) }

// environment is a [Runner] with an environment's folder and variables.
type environment struct {
	*Runner
	spec box.Spec
}

func newEnvironment(s box.Spec) environment {
	switch s.Network {
	case box.NetworkFull:
		s.Sandbox.Network = config.NetworkOpen
	case box.NetworkAsk, box.NetworkAllowlist:
		s.Sandbox.Network = config.NetworkAsk
	default:
		s.Sandbox.Network = config.NetworkOff
	}
	o := Options{Workspace: s.Workspace, Home: homeOf(s), Sandbox: s.Sandbox, Private: s.Private, Variables: s.Variables}
	return environment{New(o), s}
}

func (e environment) Run(ctx context.Context, c shell.Command) (shell.Exit, error) {
	if !filepath.IsAbs(c.Dir) {
		c.Dir = filepath.Join(workingDir(e.spec), c.Dir)
	}
	c.Env = append(e.spec.EnvList(), c.Env...)
	if e.spec.Network == box.NetworkAllowlist {
		c.Network = shell.Network{Conversation: c.Network.Conversation} // sandbox.hosts, and no more
	}
	// Confined commands can write to what was installed, so an unconfined one must not run from it.
	if c.Mode != shell.Unconfined || e.spec.Sandbox.Off {
		c.Env = append(c.Env, e.packageVariables()...)
	}
	return e.Runner.Run(ctx, c)
}

// packageVariables point pip and npm at the environment's home, and put what they install on the PATH.
func (e environment) packageVariables() []string {
	var variables, bins []string
	use := func(variable, folder string) {
		dir := filepath.Join(homeOf(e.spec), "home", folder)
		variables, bins = append(variables, variable+"="+dir), append(bins, filepath.Join(dir, "bin"))
	}
	if needsVirtualEnv(e.spec) {
		use("VIRTUAL_ENV", "venv")
	}
	if len(e.spec.Npm) > 0 {
		use("NPM_CONFIG_PREFIX", "npm")
	}
	if len(bins) == 0 {
		return nil
	}
	bins = append(bins, cmp.Or(e.spec.Env["PATH"], e.spec.Variables["PATH"], defaultPath))
	return append(variables, "PATH="+strings.Join(bins, ":"))
}

// RemoveTree is [os.RemoveAll] that also removes read-only folders, such as those of Go's module cache.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return errors.Join(limits.MakeRemovable(root, "."), os.RemoveAll(dir))
}
