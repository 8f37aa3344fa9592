package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"gateway/config/secret"
)

// NodeFile is the file that `gateway node` reads without --config.
const NodeFile = systemDir + "/node.yaml"

// Node is a server's own rules for the commands that a gateway sends it.
type Node struct {
	Path      string // empty if there is no file, and the defaults hold
	Workspace string
	StateDir  string
	// Sandbox is never off: a file that says so only turns on Escalate.
	Sandbox  Sandbox
	Deny     []Rule
	Commands []Command

	Private []string // what no confined command may read
	Secrets []secret.Value

	changed func() bool // a function, so that printing a Node shows no secret
}

// Changed reports whether loading again might give another result.
func (n *Node) Changed() bool { return n.changed() }

// Command returns the node's own command with the given name, or nil.
func (n *Node) Command(name string) *Command {
	return (&Channel{Commands: n.Commands}).Command(name)
}

// NodeStateDir returns the folder with a node's log and its commands' home, or "" for a user who has no home.
// It is apart from a daemon's, and no setting moves it, so a node whose file is broken still logs.
func NodeStateDir() string {
	home, _ := homes()
	if home == "" {
		return ""
	}
	return filepath.Join(home, ".local/state/gateway-node")
}

// LoadNode reads a node's file, or [NodeFile] if file is empty; only that one may be missing. It reads no other
// config, and no variable that the file does not name. The Node is nil if any finding is an error.
func LoadNode(file string) (*Node, Findings) {
	l := newLoader(Options{})
	src := l.fileSource(cmp.Or(file, NodeFile), layerFile)
	n := &Node{StateDir: NodeStateDir()}
	if n.StateDir == "" {
		return nil, Findings{{Pos{}, Error, "$HOME is not set, and a node keeps its log there; give the user a home"}}
	}

	if _, err := os.Lstat(src.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, Findings{{Pos{File: src.name}, Error, fmt.Sprintf("cannot tell whether this file is there: %v; let this user look "+
			"in its folder, or keep the file elsewhere and name it with `gateway servers add --node-config FILE`", cause(err))}}
	}

	root := &Value{shape: mapping, src: src}
	if file != "" || !isMissing(src.path) {
		n.Path, root = src.path, l.document(src)
	}
	keepNodeKeys(root)
	l.checkBlock(root, rootWith(nil))
	l.buildNode(n, root)
	l.guardNode(n, src.path, root.Get("sandbox").Get("read"))

	n.Secrets = l.secretValues()
	n.changed = func() bool {
		for path, was := range l.files {
			if now, err := ReadFile(path); err != nil || !bytes.Equal(now, was) {
				return true
			}
		}
		return n.Path == "" && !isMissing(src.path)
	}
	findings := l.maskedFindings(n.Secrets)
	if findings.Err() != nil {
		return nil, findings
	}
	return n, findings
}

// isMissing is false for a file in a folder that cannot be searched, since that may hold rules.
func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// keepNodeKeys refuses the keys that a node would not act on. If it ignored one, the operator could take it for a rule in force.
func keepNodeKeys(root *Value) {
	keepOnly(root, rootWith(nil), "gateway", "sandbox", "permissions", "commands")
	for _, v := range root.children {
		switch v.Key {
		case "gateway":
			keepOnly(v, &gatewayBlock, "workspace")
		case "permissions":
			keepOnly(v, rootBlock.find(v.Key).of, "deny")
		case "commands":
			for _, command := range v.children {
				dropGatewayKeys(command)
				keepOnly(command, rootBlock.find(v.Key).of, "run", "cwd", "timeout", "unconfined", "hosts", "params", "env", "detach")
			}
		}
	}
}

// dropGatewayKeys lets a command be copied from the gateway's config. It takes out the keys that only a gateway
// acts on, unless they limit access, as users, on and a true ask do.
func dropGatewayKeys(command *Value) {
	if !command.IsMapping() {
		return
	}
	for _, v := range command.take(func(v *Value) bool {
		return slices.Contains([]string{"description", "rolling", "background"}, v.Key) || v.Key == "ask" && v.Given() && !v.Bool()
	}) {
		v.src.findings.Warnf(v.keyPos, "%s has no effect on a node; move it to the command in the gateway's config", v.name())
	}
}

// keepOnly leaves a mapping with the taken keys alone. In the gateway's config, its keys would be those of b.
func keepOnly(v *Value, b *block, taken ...string) {
	if !v.IsMapping() {
		return // checkBlock says so
	}
	v.children = slices.DeleteFunc(v.children, func(child *Value) bool {
		switch {
		case slices.Contains(taken, child.Key), b.name == rootBlock.name && strings.HasPrefix(child.Key, "x-"):
			return false
		case b.find(child.Key) != nil:
			v.src.findings.Errorf(child.keyPos, "a node does not take %s; move it to the gateway's config, and keep here only: %s",
				child.name(), strings.Join(taken, ", "))
		default:
			child.refuseKey(Suggest(cmp.Or(b.hints[child.Key], child.Key), taken))
		}
		return true
	})
}

func (l *loader) buildNode(n *Node, root *Value) {
	gateway := root.Get("gateway").clone()
	l.supply(gateway, "workspace", filepath.Join(l.userHome, ".local/share/gateway-node/workspace"), layerDefault, "")
	n.Workspace = l.path(gateway.Get("workspace"))
	l.writable = append(l.writable, writablePath{n.Workspace, gateway.Get("workspace")})

	box := root.Get("sandbox")
	n.Sandbox = l.sandbox(box)
	n.Sandbox.Escalate = n.Sandbox.Off || n.Sandbox.Escalate && box.Get("escalate").Present()
	n.Sandbox.Off = false
	n.Deny = l.permissions(Permissions{}, root.Get("permissions")).Deny
	n.Commands = l.commands(nil, root.Get("commands"))
}

// What sshd, or the shell through which it starts the node, reads or runs at a login.
const (
	userStartUp = `.bashrc .bashrc.d .bash_aliases .bash_profile .bash_login .profile .zshenv .zshrc .zprofile .zlogin
		.kshrc .cshrc .tcshrc .login .config/fish .pam_environment`
	systemStartUp = "/etc/ssh /etc/profile /etc/profile.d /etc/bash.bashrc /etc/bashrc /etc/zsh /etc/zshenv /etc/environment /etc/pam.d"
)

// guardNode lists what commands must not read. It refuses a file that would let them read that,
// or change what the gateway's key may do.
func (l *loader) guardNode(n *Node, file string, readable *Value) {
	userHomes := []string{l.userHome}
	if account, err := user.Current(); err == nil && filepath.IsAbs(account.HomeDir) {
		userHomes = unique(append(userHomes, account.HomeDir))
	}
	var guarded guardedPaths
	guarded.add("the node's file", file)
	guarded.add("a part of the node's file", slices.Sorted(maps.Keys(l.files))...)
	guarded.add("the node's log", n.StateDir)
	guarded.add("the user's SSH keys", slices.Concat(inEach(userHomes, ".ssh"), inEach(userHomes, ".ssh/authorized_keys"))...)
	guarded.add("a gateway's own files", slices.Concat(l.homes, inEach(userHomes, ".local/state/gateway"), []string{systemDir, ServiceStateDir})...)
	for _, g := range guarded {
		n.Private = append(n.Private, g.path)
	}
	n.Private = unique(n.Private)
	for _, item := range readable.Items() {
		// Reading a folder above a guarded path is fine, since the fence still hides that path.
		if g, ok := guarded.find(l.path(item), func(path, guarded string) bool { return Within(guarded, path) }); ok {
			item.Errorf("read lets commands read %s (%s); remove the entry", g.what, g.path)
		}
	}

	for name := range strings.FieldsSeq(userStartUp) {
		guarded.add("a file that runs at each login", inEach(userHomes, name)...)
	}
	guarded.add("a file that runs at each login", strings.Fields(systemStartUp)...)
	if binary, err := os.Executable(); err == nil {
		guarded.add("this program", binary)
	}
	for _, w := range l.writable {
		if g, ok := guarded.find(w.path, func(path, guarded string) bool { return Within(path, guarded) || Within(guarded, path) }); ok {
			w.by.Errorf("%s lets commands write %s, and so change %s (%s); choose a folder apart from it", w.by.name(), w.path, g.what, g.path)
		}
	}
}
