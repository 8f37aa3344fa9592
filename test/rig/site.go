package rig

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

// Site is a scratch installation: a config, a home, a state folder and a workspace.
type Site struct {
	Binary                            string
	Dir, Config, Home, State, Workdir string
	// Env is all the environment that the binary gets.
	Env []string
}

// NewSite lays out a site under dir. It writes no config.
func NewSite(binary, dir string) (*Site, error) {
	dir, err := filepath.EvalSymlinks(dir)
	s := &Site{
		Binary: binary, Dir: dir, Config: filepath.Join(dir, "etc", "gateway.yaml"), Home: filepath.Join(dir, "home"),
		State: filepath.Join(dir, "state"), Workdir: filepath.Join(dir, "work"),
	}
	s.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.Home, "STATE_DIRECTORY=" + s.State, "GATEWAY_PROJECT_ROOT=" + s.Workdir,
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}
	return s, errors.Join(err, os.MkdirAll(filepath.Dir(s.Config), 0o700), os.MkdirAll(s.Home, 0o700), os.MkdirAll(s.Workdir, 0o700))
}

// WriteConfig replaces the config in one step.
func (s *Site) WriteConfig(yaml string) error {
	draft := filepath.Join(s.Dir, "draft.yaml")
	return errors.Join(os.WriteFile(draft, []byte(yaml), 0o600), os.Rename(draft, s.Config))
}

// Command prepares a subcommand, which finds the config in its current folder.
func (s *Site) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.Binary, args...)
	cmd.Dir, cmd.Env = filepath.Dir(s.Config), s.Env
	return cmd
}

// FreePort returns a loopback port that nothing listens on. It lies below
// those that the kernel hands out, so no connection takes it meanwhile.
func FreePort() (port int, err error) {
	for range 100 {
		port = 10000 + rand.IntN(20000)
		var l net.Listener
		if l, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			return port, l.Close()
		}
	}
	return 0, err
}
