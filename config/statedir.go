package config

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
)

// Where the packaged systemd unit has its folders.
const (
	ServiceStateDir  = "/var/lib/gateway"
	ServiceWorkspace = "/var/lib/gateway-workspace"
)

// StateDir returns the state folder of the daemon that opts describe. It works
// while the rest of the config is invalid, which is when one asks for its status.
func StateDir(opts Options) (string, error) {
	opts.Interactive = false
	l := newLoader(opts)
	l.offline = true
	v := l.readLayers().Get("gateway").clone()
	if l.main != nil && l.findings.Err() != nil {
		data, err := l.contents(l.main)
		if err != nil && l.main.layer != layerProject && l.vars.get("STATE_DIRECTORY") == "" {
			return "", err
		}
		if dir := l.salvageStateDir(data); dir.Present() {
			v.set(dir)
		}
	}
	l.defaultStateDir(v)
	dir := v.Get("state_dir")
	service := l.systemConfig()
	if dir.unset != "" && !service {
		return "", errors.New(dir.Pos.String() + ": state_dir needs $" + dir.unset + ", which is not set")
	}
	path := l.path(dir)
	if service && (path == "" || dir.src.layer == layerDefault && l.runsAsService(dir)) {
		return ServiceStateDir, nil
	}
	if path == "" {
		return "", errors.New("cannot tell the state folder; set gateway.state_dir or $HOME")
	}
	return path, nil
}

// systemConfig reports whether the config is the one in /etc, which this user may be unable to read.
func (l *loader) systemConfig() bool {
	return l.main == nil && exists(systemDir) || l.main != nil && l.main.dir == systemDir
}

// ServiceInstalled reports whether this machine has the systemd unit.
func ServiceInstalled() bool {
	return exists("/usr/lib/systemd/system/gateway.service") || exists("/etc/systemd/system/gateway.service")
}

// runsAsService reports whether the daemon is the unit's, and not one that was started by hand.
func (l *loader) runsAsService(stateDir *Value) bool {
	byDefault := stateDir.Present() && stateDir.src.layer == layerDefault
	if !exists(ServiceStateDir) {
		// Neither has run yet. At its first start, systemd gives the service all that root has put in its folder.
		return byDefault && ServiceInstalled() && !exists(l.path(stateDir))
	}
	return !byDefault || !hasSocket(l.path(stateDir))
}

// salvageStateDir finds state_dir in a file that does not parse as a whole, by
// parsing each line that names it alone.
func (l *loader) salvageStateDir(data []byte) *Value {
	for line := range bytes.Lines(data) {
		if !bytes.Contains(line, []byte("state_dir")) {
			continue
		}
		v := parse(l.main, bytes.TrimRight(bytes.TrimSpace(line), ","))
		if inner := v.Get("gateway"); inner.IsMapping() {
			v = inner
		}
		if dir := v.Get("state_dir"); dir.shape == scalar {
			l.check(dir, gatewayBlock.find("state_dir"))
			return dir
		}
	}
	return &Value{}
}

func hasSocket(dir string) bool {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read has no socket of ours
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Type()&fs.ModeSocket != 0 })
}
