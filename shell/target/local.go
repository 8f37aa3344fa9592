package target

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/local"
)

func checkLocal(s box.Spec, r *box.Refusals) {
	const orDocker = ", or use `backend: docker`"
	r.If(s.Image != "", "run an image", "remove image"+orDocker)
	r.If(len(s.Apt) > 0, "install apt packages", "install them on this host and remove packages.apt"+orDocker)
	r.If(s.CPU != 0 || s.MemoryMB != 0 || s.GPU != "", "enforce resources", "remove resources"+orDocker)
	r.If(len(s.Mounts) > 0, "mount folders", "list them under sandbox.read or sandbox.write in place of mount_paths"+orDocker)
	r.If(s.Network == box.NetworkAllowlist, "enforce `network: allowlist`", "set it to off or full"+orDocker)
	r.If(s.Network == box.NetworkOff && s.Sandbox.Off, "enforce `network: off` under `sandbox: off`", "turn the sandbox on"+orDocker)
	r.If(s.Network == box.NetworkFull && !s.Sandbox.Off && !s.Sandbox.Network, "give `network: full` while sandbox.network is false", "remove one of the two")
}

// localStart returns the folder of this host that working_dir stands for.
func localStart(s box.Spec) string {
	if rel, ok := config.Relative(defaultWorkingDir, s.WorkingDir); ok {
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

// localBox is an environment on this host: a sandbox with a home of its own,
// which holds the virtual environment. It is its own provider.
type localBox struct {
	homes  string
	spec   box.Spec
	stage  box.Stage
	runner *local.Runner
}

func openLocal(_ map[string]string, dir string) (box.Provider, error) {
	return &localBox{homes: filepath.Join(dir, "homes")}, nil
}

func (b *localBox) Create(_ context.Context, s box.Spec) (box.Box, error) {
	b.spec = s
	if err := os.MkdirAll(filepath.Join(b.homes, s.Name), 0o700); err != nil {
		return nil, err
	}
	// Packages come from the network whatever commands get.
	b.runner = b.newRunner(true)
	return b, nil
}

func (b *localBox) newRunner(network bool) *local.Runner {
	sandbox := b.spec.Sandbox
	sandbox.Network = network
	return local.New(local.Options{
		Workspace: b.spec.Workspace,
		Home:      filepath.Join(b.homes, b.spec.Name),
		Sandbox:   sandbox,
		Private:   b.spec.Private,
		Variables: b.spec.Variables,
	})
}

func (b *localBox) Stage() box.Stage { return b.stage }

func (b *localBox) Advance(_ context.Context, reached box.Stage) error {
	b.stage = reached
	if reached != box.Packaged || b.spec.Network != box.NetworkOff {
		return nil
	}
	installer := b.runner
	b.runner = b.newRunner(false)
	return installer.Close()
}

func (b *localBox) Exec(ctx context.Context, c shell.Command) (shell.Exit, error) {
	// Confined commands can write to the virtual environment, so an unconfined one must not run from it.
	if needsVirtualEnv(b.spec) && (c.Mode != shell.Unconfined || b.spec.Sandbox.Off) {
		venv := filepath.Join(b.homes, b.spec.Name, "home", "venv")
		path := cmp.Or(b.spec.Env["PATH"], b.spec.Variables["PATH"], "/usr/bin:/bin")
		c.Env = append(c.Env, "VIRTUAL_ENV="+venv, "PATH="+filepath.Join(venv, "bin")+":"+path)
	}
	return b.runner.Run(ctx, c)
}

func (b *localBox) Destroy(_ context.Context, name string) error {
	var err error
	if b.runner != nil {
		err = b.runner.Close()
	}
	return errors.Join(err, RemoveTree(filepath.Join(b.homes, name)))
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
	err = fs.WalkDir(root.FS(), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() {
			return err
		}
		return root.Chmod(path, 0o700)
	})
	return errors.Join(err, os.RemoveAll(dir))
}
