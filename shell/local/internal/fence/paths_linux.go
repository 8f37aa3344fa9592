package fence

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
)

// Lists of paths, kept as text so that they cost nothing until used.
const (
	// devices are all that is open under /dev, where root owns the disks and a
	// user their terminals.
	devices = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty"

	// programs is what it takes to run one, and to read system statistics.
	programs = `/usr /bin /sbin /lib /lib32 /lib64 /nix/store /proc /sys /run/utmp
		/etc/ld.so.cache /etc/ld.so.preload /etc/passwd /etc/group /etc/nsswitch.conf /etc/localtime
		/etc/timezone /etc/os-release /etc/hostname /etc/locale.alias /etc/gitconfig /etc/terminfo /etc/ssl/openssl.cnf`

	// services stay readable even when the config's folder is /etc or the root.
	services = "/etc/resolv.conf /etc/hosts /etc/services /etc/protocols /etc/ssl /etc/pki /etc/ca-certificates /var/log"

	// rootSecrets are guarded only by their owner, which root still is without capabilities.
	rootSecrets = `/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssl/private /etc/pki/tls/private
		/etc/ssh/ssh_host_rsa_key /etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_ed25519_key`

	// toolchainParts are what programs in X/bin need from X. All of X
	// would be too much: ~/.cargo holds credentials, and ~/.local keyrings.
	toolchainParts = "lib lib64 libexec include pipx share/pipx share/uv/tools share/uv/python"

	// toolchainMarks show that X holds a toolchain and nothing else.
	toolchainMarks = "pkg/tool conda-meta pyvenv.cfg shims lib/jvm.cfg"
)

// layout is a policy resolved against the file system. Where paths nest, the deeper one decides.
type layout struct {
	write    []string
	read     []string // but for what is withheld beneath each
	withheld []string
	hidden   []string // the part of withheld that Policy.Hide names, in its order
}

func newLayout(p Policy, v *view) layout {
	private := slices.Concat(p.Private, p.Homes, []string{"/dev"})
	if os.Geteuid() == 0 {
		private = append(private, strings.Fields(rootSecrets)...)
	}
	private = v.all(private)
	l := layout{hidden: v.all(p.Hide)}
	l.withheld = slices.Concat(private, l.hidden)
	tools := append(toolchains(v.trusted(p.Path), private), v.trusted(p.Tools)...)
	l.withheld = append(l.withheld, linkedFrom(p, l.withheld, tools, v)...)

	implied := slices.Concat(strings.Fields(programs), tools)
	if !p.LookOnly {
		l.write = v.trusted(p.Write)
		implied = append(implied, strings.Fields(services)...)
		if !slices.Contains(private, "/") {
			implied = append(implied, "/")
		}
	}
	l.read = slices.Concat(
		slices.DeleteFunc(v.trusted(implied), func(name string) bool { return withinAny(name, l.hidden) }),
		slices.DeleteFunc(v.trusted(p.Read), func(name string) bool { return slices.Contains(l.hidden, name) }),
	)
	return l
}

// grantPolicy grants what p allows.
func (r *ruleset) grantPolicy(p Policy, v *view) error {
	l := newLayout(p, v)
	// A right on a folder reaches all beneath it, so a true answer from `ls /` and
	// `du /var` comes at the price of showing the names of what is withheld.
	r.grant("/", listAccess)
	for _, dir := range l.write {
		if i := slices.IndexFunc(l.hidden, func(h string) bool { return within(h, dir) }); i >= 0 {
			return fmt.Errorf("sandbox.hide names %s, but commands may write to %s, and nothing can be hidden there; move it, or narrow sandbox.write", p.Hide[i], dir)
		}
		r.grant(dir, writeAccess)
	}
	open := devices
	if !p.LookOnly {
		open += " " + terminalMakers
	}
	for device := range strings.FieldsSeq(open) {
		r.grant(device, deviceAccess)
	}
	for _, name := range l.read {
		r.grantAround(name, l.withheld, v)
	}
	return r.err
}

// grantAround makes name readable, but for what is withheld beneath it.
// Landlock can only grant, so that means granting the siblings on the way down.
func (r *ruleset) grantAround(name string, withheld []string, v *view) {
	withheld = beneath(name, withheld)
	if len(withheld) == 0 {
		r.grant(name, readAccess)
		return
	}
	for _, entry := range v.list(name) {
		// A link is judged by where it leads.
		if child := path.Join(name, entry.Name()); entry.Type() != os.ModeSymlink && !slices.Contains(withheld, child) {
			r.grantAround(child, withheld, v)
		}
	}
}

// beneath returns those of names that lie inside dir.
func beneath(dir string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == dir || !within(name, dir) })
}

// toolchains returns the folders on PATH and what their programs need beside them.
func toolchains(dirs, private []string) []string {
	var found []string
	for _, dir := range dirs {
		found = append(found, dir)
		prefix, name := path.Dir(dir), path.Base(dir)
		if name != "bin" && name != "shims" || slices.Contains(private, prefix) {
			continue
		}
		if len(existing(prefix, toolchainMarks)) > 0 {
			found = append(found, prefix)
		} else {
			found = append(found, existing(prefix, toolchainParts)...)
		}
	}
	return slices.DeleteFunc(found, func(dir string) bool { return slices.Contains(private, dir) })
}

func existing(dir, names string) []string {
	var found []string
	for name := range strings.FieldsSeq(names) {
		if _, err := os.Lstat(path.Join(dir, name)); err == nil {
			found = append(found, path.Join(dir, name))
		}
	}
	return found
}
