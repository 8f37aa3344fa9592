package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"gateway/config"
	"gateway/config/secret"
	"gateway/shell"
)

func (d *doctor) checkFiles() Checks {
	return slices.Concat(d.checkSources(), d.checkState(), Checks{checkFolder("workspace", d.cfg.Gateway.Workspace, "gateway.workspace")})
}

// checkSources looks at the files that the config was read from.
func (d *doctor) checkSources() (checks Checks) {
	const name = "file modes"
	for _, path := range d.cfg.Watched {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		folder, err := os.Stat(filepath.Dir(path))
		switch mode := info.Mode().Perm(); {
		case mode&0o002 != 0:
			checks = append(checks, fail(name, "anyone can change "+path, "run: "+shell.Quote("chmod", "o-w", path)))
		case err == nil && folder.Mode().Perm()&0o002 != 0 && folder.Mode()&fs.ModeSticky == 0:
			checks = append(checks, fail(name, "anyone can replace "+path, "run: "+shell.Quote("chmod", "o-w", filepath.Dir(path))))
		case path == d.cfg.Path && d.lockedOut(info):
			checks = append(checks, fail(name, "the daemon's user cannot read "+path, "run: sudo "+shell.Quote("chgrp", "gateway", path)+" && sudo "+shell.Quote("chmod", "640", path)))
		case mode&0o004 != 0 && holdsSecret(path, d.cfg.Secrets):
			checks = append(checks, fail(name, path+" holds a secret, and anyone can read it", "run: "+shell.Quote("chmod", "o-r", path)))
		}
	}
	if len(checks) == 0 {
		return Checks{pass(name, "other users can neither change the config nor read its secrets")}
	}
	return checks
}

// lockedOut reports whether root, who runs this, can read a file that the owner of the state cannot.
func (d *doctor) lockedOut(file fs.FileInfo) bool {
	state, err := os.Stat(d.stateDir)
	if err != nil || os.Geteuid() != 0 || owner(state) == 0 || owner(state) == owner(file) {
		return false
	}
	byGroup := file.Mode()&0o040 != 0 && file.Sys().(*syscall.Stat_t).Gid != 0
	return !byGroup && file.Mode()&0o004 == 0
}

func holdsSecret(path string, secrets []secret.Value) bool {
	text, _ := config.ReadFile(path) // the config has just been read from it
	return slices.ContainsFunc(secrets, func(s secret.Value) bool { return strings.Contains(string(text), s.Reveal()) })
}

func (d *doctor) checkState() Checks {
	const name = "state"
	c := checkFolder(name, d.stateDir, "gateway.state_dir")
	info, err := os.Stat(d.stateDir)
	if c.Status != OK || err != nil {
		return Checks{c}
	}
	var checks Checks
	if info.Mode().Perm()&0o077 != 0 {
		checks = append(checks, warn(name, d.stateDir+" is open to other users until the daemon next starts", "run: "+shell.Quote("chmod", "700", d.stateDir)))
	}
	// One start under sudo leaves files that the daemon's own user cannot open.
	entries, _ := os.ReadDir(d.stateDir) // checkFolder has found it open to us
	for _, entry := range entries {
		if file, err := entry.Info(); err == nil && owner(file) != owner(info) && owner(info) != 0 && entry.Name() != "lost+found" {
			remedy := "run: sudo " + shell.Quote("chown", "-R", fmt.Sprint(owner(info)), d.stateDir)
			checks = append(checks, fail(name, filepath.Join(d.stateDir, entry.Name())+" belongs to another user than its folder", remedy))
			break
		}
	}
	if len(checks) == 0 {
		return Checks{c}
	}
	return checks
}

func owner(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

// lowSpace is where a full disk is near enough to mention.
const lowSpace = 100 << 20

// checkFolder tests that a folder can be written, or else created, without doing either.
func checkFolder(name, dir, key string) Check {
	nearest := dir
	info, err := os.Stat(nearest)
	for errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
		info, err = os.Stat(nearest)
	}
	var disk unix.Statfs_t
	if err == nil && !info.IsDir() {
		err = unix.ENOTDIR
	} else if err == nil {
		err = unix.Access(nearest, unix.R_OK|unix.W_OK|unix.X_OK)
	}
	if err == nil {
		err = unix.Statfs(nearest, &disk)
	}
	switch free := disk.Bavail * uint64(disk.Bsize); {
	case err != nil:
		return fail(name, fmt.Sprintf("cannot write %s: %v", dir, err), "run this as the daemon's user or with sudo, or set "+key+" to a folder of that user's")
	case free < lowSpace && disk.Blocks > 0:
		return warn(name, fmt.Sprintf("the disk of %s has %d MiB free", dir, free>>20), "make room on it")
	case nearest != dir:
		return pass(name, dir+" will be created at the first start")
	}
	return pass(name, dir)
}
