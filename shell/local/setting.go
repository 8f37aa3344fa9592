package local

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/local/internal/fence"
	"gateway/shell/local/internal/limits"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// setting is what Options come to on this host.
type setting struct {
	Options
	home, temp string   // the commands' own
	inherited  []string // from the daemon's environment
	policy     fence.Policy

	folder        limits.Folder // Home, made absolute
	shared        string        // stands in for /dev/shm
	settings      string        // holds what we write for commands to read
	realHome      string
	toolVariables []string // lead version managers to their toolchains
}

func newSetting(o Options) (*setting, error) {
	if o.Workspace == "" || o.Home == "" {
		return nil, errors.New("local commands need a workspace and a folder for their home")
	}
	account, err := user.Current()
	if err != nil {
		account = &user.User{} // a container may run under a number with no name
	}
	realHome := cmp.Or(o.Variables["HOME"], account.HomeDir)
	// Without SHELL, bash looks its user up at each start, and tmux would open a service account's nologin.
	defaults := []string{"PATH=" + defaultPath, "HOME=" + realHome, "USER=" + account.Username, "SHELL=" + shellPath()}
	s := &setting{Options: o, inherited: append(defaults, Inherited(o.Variables, o.Sandbox)...)}

	own := absolute(o.Workspace, o.Home)
	s.folder = limits.Folder(own[1])
	s.Workspace, s.home, s.temp = own[0], filepath.Join(own[1], "home"), s.folder.Temp()
	s.shared, s.settings, s.realHome = s.folder.SharedMemory(), filepath.Join(own[1], "settings"), realHome
	homes := slices.DeleteFunc([]string{realHome, account.HomeDir}, func(dir string) bool {
		// System accounts have these for a home, and nothing of their own there.
		return slices.Contains([]string{"/", "/bin", "/sbin", "/usr/sbin"}, dir)
	})
	s.policy = o.fence([]string{s.home, s.temp}, absolute(homes...))
	s.policy.Path = searchPath(slices.Concat(s.inherited, o.Env))
	s.policy.SharedMemory = s.shared
	s.toolVariables, s.policy.Tools = findToolchains(realHome, o.Variables)
	s.policy.Tools = append(s.policy.Tools, s.settings)
	return s, nil
}

// fence returns the part of the policy that follows from the options alone, given the
// commands' own folders and the real homes.
func (o Options) fence(own, homes []string) fence.Policy {
	workspace := absolute(o.Workspace)
	return fence.Policy{
		Write:   slices.Concat(workspace, own, absolute(o.Sandbox.Write...)),
		Read:    slices.Concat(workspace, absolute(o.Sandbox.Read...)),
		Private: absolute(slices.Concat(o.Private, []string{os.Getenv("CREDENTIALS_DIRECTORY"), "/run/secrets"})...),
		Homes:   homes,
		Hide:    absolute(o.Sandbox.Hide...),
		Sockets: absolute(o.Sandbox.Sockets...),

		Network:     o.Sandbox.Network != config.NetworkOff,
		OpenNetwork: o.Sandbox.Network == config.NetworkOpen,

		LooseAttributes: o.Sandbox.LooseAttributes,
	}
}

// Inherited returns, as sorted NAME=value pairs, the gateway's variables that its commands get.
func Inherited(variables map[string]string, sandbox config.Sandbox) []string {
	var pairs []string
	for name, value := range variables {
		always := slices.Contains([]string{"PATH", "LANG", "TZ", "TMPDIR", "USER"}, name) || strings.HasPrefix(name, "LC_")
		if always && value != "" || slices.Contains(sandbox.Env, name) {
			pairs = append(pairs, name+"="+value)
		}
	}
	slices.Sort(pairs)
	return pairs
}

// makeFolders runs before every command, as an earlier one may have removed them.
func (s *setting) makeFolders() error {
	for _, dir := range []string{s.Workspace, s.home, s.temp, s.shared, s.settings} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return fmt.Errorf("create a folder for commands: %w", err)
		}
	}
	s.folder.Sweep(time.Now())
	s.copyGitSettings()
	return nil
}

func (s *setting) environment(mode shell.Mode, extra []string) []string {
	var own []string
	switch mode {
	case shell.Confined:
		own = []string{"HOME=" + s.home, "TMPDIR=" + s.temp}
		if os.Geteuid() == 0 {
			// As root, tar restores owners, and fails without the capability.
			own = append(own, "TAR_OPTIONS=--no-same-owner")
		}
	case shell.LookOnly:
		// Programs such as git give up on settings that exist but cannot be read.
		own = []string{"HOME=/nonexistent", "TMPDIR=" + s.temp}
	case shell.Unconfined:
	}

	var defaults []string // which `sandbox.env` can override
	if mode != shell.Unconfined {
		defaults = s.toolDefaults(mode, extra)
	}

	var env []string
	index := map[string]int{}
	for _, pair := range slices.Concat(defaults, s.inherited, own, s.Env, extra) {
		name, _, _ := strings.Cut(pair, "=")
		if i, ok := index[name]; ok {
			env[i] = pair
		} else {
			index[name], env = len(env), append(env, pair)
		}
	}
	return env
}

// searchPath returns the absolute folders on the last PATH in env.
func searchPath(env []string) []string {
	for _, pair := range slices.Backward(env) {
		if list, ok := strings.CutPrefix(pair, "PATH="); ok {
			return slices.DeleteFunc(filepath.SplitList(list), func(dir string) bool { return !filepath.IsAbs(dir) })
		}
	}
	return nil
}

// absolute drops empty paths and anchors the rest.
func absolute(paths ...string) []string {
	var out []string
	for _, path := range paths {
		if path == "" {
			continue
		}
		if abs, err := filepath.Abs(path); err == nil {
			path = abs
		}
		out = append(out, path)
	}
	return out
}
