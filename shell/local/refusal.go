package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/fence"
	"gateway/shell/local/internal/sockets"
)

const maxHints = 3

// hints explains what a command was refused, whatever its exit code. The keeper reports the files that
// it refused itself. The kernel does not say what Landlock refuses, so the output and the script suggest
// further paths. What is said about each comes from the fence's own rules and from the file.
func hints(j job, script, output string, refused []string) []string {
	lower := strings.ToLower(output)
	var found []string
	add := func(hint string) {
		if hint != "" && len(found) < maxHints && !slices.Contains(found, hint) {
			found = append(found, hint)
		}
	}
	if says(lower, privilegeErrors) {
		add(privilegeHint(j.policy))
	}
	if j.policy != nil && says(lower, networkErrors) {
		add(networkHint(j.policy))
	}
	if j.policy != nil && j.policy.Network && !j.policy.OpenNetwork && sockets.MentionsStandIn(output) {
		add(standInHint)
	}
	if j.policy != nil && says(lower, sshErrors) {
		add(sshHint(j.policy))
	}
	suspects := suspectsIn(j.dir, script, output)
	for _, name := range refused {
		suspects = append(suspects, suspect{path: name, writes: true})
	}
	if len(suspects) == 0 {
		return found
	}
	explain := func(name string) fence.Access {
		return fence.Access{Path: name, Read: true, Write: true, Connect: true}
	}
	if j.policy != nil {
		explain = fence.Explain(*j.policy)
	}
	for _, s := range suspects {
		if c, ok := examine(s, explain, j.policy); ok {
			add(c.hint())
		}
	}
	return found
}

func privilegeHint(p *fence.Policy) string {
	switch {
	case p != nil:
		return "A sandboxed command cannot gain privileges, and no setting allows it. If the task cannot be done without them, " +
			"run that one step with `unconfined: true` (`/run --unconfined`), which a person must approve."
	case underSystemd():
		return "The gateway's systemd unit forbids gaining privileges, even unconfined. " +
			"The operator can lift NoNewPrivileges and the settings that imply it with the drop-in /usr/share/gateway/allow-sudo.conf, " +
			"or grant this action through polkit, which needs no sudo."
	}
	return ""
}

func networkHint(p *fence.Policy) string {
	switch {
	case p.LookOnly:
		return "A look-only command has no network. Run it again without `read_only`."
	case !p.Network:
		return "Commands have no network here. The operator can set `sandbox.network: ask`, so that they ask for each host."
	}
	return ""
}

// sshHint speaks up if the user has files for ssh, which passes over those that it cannot read without a word.
func sshHint(p *fence.Policy) string {
	explain := fence.Explain(*p)
	for _, home := range p.Homes {
		dir := filepath.Join(home, ".ssh")
		if _, err := os.Stat(dir); err == nil && !explain(dir).Read {
			return "The sandbox keeps ssh's keys and known hosts in " + shown(dir) + " private. The operator can add " +
				"known_hosts and a key made for this purpose to `sandbox.read`; then pass that key with `ssh -i`."
		}
	}
	return ""
}

func underSystemd() bool { return os.Getenv("INVOCATION_ID") != "" } // systemd sets it for every unit

// finding is what is known of a path that a command may have been refused.
type finding struct {
	suspect
	fence.Access // of the path, or of its folder if it is new or its entry was to change
	info         fs.FileInfo
	confined     bool
	lookOnly     bool
}

func examine(s suspect, explain func(string) fence.Access, p *fence.Policy) (finding, bool) {
	f := finding{suspect: s, confined: p != nil, lookOnly: p != nil && p.LookOnly}
	name := s.path
	info, err := os.Stat(name)
	// What is missing was to be made, in the nearest folder that is there. Or a folder on the way is closed.
	for err != nil && (s.anchored || name == s.path && s.writes) && (s.writes || !s.silenced) && name != "/" {
		f.writes = f.writes || errors.Is(err, fs.ErrNotExist)
		name = filepath.Dir(name)
		info, err = os.Stat(name)
	}
	if err != nil || name == "/" && filepath.Dir(s.path) != "/" {
		return f, false
	}
	f.info, f.Access = info, explain(name)
	return f, true
}

// hint names the cause that would remain if the others were lifted, and its narrowest remedy.
func (f finding) hint() string {
	name := shown(f.Path)
	socket := f.info.Mode()&fs.ModeSocket != 0
	readable := f.modeAllows(unix.R_OK)
	// A refusal where reading is allowed was of something else.
	writes := f.writes || socket || f.Read && readable
	switch {
	case f.silenced && !f.writes && (f.Read || !readable || socket || f.info.IsDir() && !f.lookOnly):
		return ""
	case !f.confined && !errors.Is(unix.Access(f.Path, unix.W_OK), unix.EROFS):
		return ""
	case writes && errors.Is(unix.Access(f.Path, unix.W_OK), unix.EROFS) && !socket:
		return f.readOnlyHint()
	case !f.confined:
		return ""
	case !writes && !readable, writes && !f.modeAllows(unix.W_OK):
		return f.modeHint(writes)
	case f.runs && f.Read && f.info.Mode().IsRegular() && f.info.Mode()&0o111 == 0:
		return name + " is not executable. That is its mode, not the sandbox; run it through its interpreter, or `chmod +x` it."
	case writes && f.lookOnly:
		return "A look-only command can change nothing and open no socket. Run it again without `read_only`."
	case socket && !f.Connect:
		return "The sandbox closes the socket " + name + ". The operator can add it to `sandbox.sockets`, " +
			"which gives commands all that its server allows their user."
	case f.Gateways:
		return name + " is among the gateway's own files, which are kept from commands on purpose."
	case f.Hidden:
		return "The operator has hidden " + name + " from commands with `sandbox.hide`."
	case writes && !f.Write && !socket:
		return "The sandbox does not let commands write to " + name + ". Use the workspace, $HOME or $TMPDIR, " +
			"or have the operator add that path to `sandbox.write`."
	case f.Read:
		return ""
	case f.Private:
		return "The sandbox keeps " + name + " private. If commands should read it, the operator can add that path to `sandbox.read`."
	}
	return "A look-only command sees the true names and sizes at " + name + ", but no contents. " +
		"If you need the contents, run it again without `read_only`, or have the operator add that path to `sandbox.read`."
}

func (f finding) readOnlyHint() string {
	hint := shown(f.Path) + " is on a read-only file system, for unconfined commands too."
	if underSystemd() {
		hint += " If the gateway's systemd unit makes it so, the operator can add it to ReadWritePaths with `systemctl edit gateway`."
	}
	if !f.Write {
		hint += " It must also be in `sandbox.write`."
	}
	return hint
}

func (f finding) modeHint(writes bool) string {
	owner := f.info.Sys().(*syscall.Stat_t).Uid
	hint := fmt.Sprintf("The mode of %s (%04o, owner %d) forbids this to the command's user (%d)", shown(f.Path), f.info.Mode().Perm(), owner, os.Geteuid())
	if os.Geteuid() == 0 {
		hint += ", since a sandboxed root cannot override modes."
	} else {
		hint += ", with or without the sandbox."
	}
	if writes && !f.Write && f.info.Mode()&fs.ModeSocket == 0 { // a new mode alone would not help
		return hint + " Nor is it in `sandbox.write`. Use the workspace, $HOME or $TMPDIR, or have the operator change both."
	}
	return hint + " Change its mode, owner or group."
}

// modeAllows reports whether the file's mode lets a command read (R_OK) or write (W_OK) it.
func (f finding) modeAllows(right uint32) bool {
	if f.info.IsDir() {
		right |= unix.X_OK
	}
	if os.Geteuid() != 0 {
		return unix.Access(f.Path, right) == nil
	}
	// The kernel would answer for a root that has its capabilities.
	st, mode := f.info.Sys().(*syscall.Stat_t), uint32(f.info.Mode().Perm())
	groups, _ := os.Getgroups()
	if st.Uid == 0 {
		mode >>= 6
	} else if slices.Contains(append(groups, os.Getegid()), int(st.Gid)) {
		mode >>= 3
	}
	return mode&right == right
}

// shown keeps a file's name, which a command can choose, from passing for our own words.
func shown(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("`\"<[*", r) }) {
		return strconv.Quote(name)
	}
	return name
}
