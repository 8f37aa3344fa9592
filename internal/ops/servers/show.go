package servers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	xssh "golang.org/x/crypto/ssh"
	"gopkg.in/yaml.v3"

	"gateway/channels"
	"gateway/shell/ssh"
)

// say keeps what a server has printed from steering the terminal.
func (a *adding) say(format string, args ...any) {
	fmt.Fprintln(a.Out, channels.Visible(fmt.Sprintf(format, args...)))
}

func (a *adding) showPlan() {
	key := a.server.HostKey
	a.say("\n%s is %s, %s.", a.Name, loginOf(&a.server), a.account.system)
	a.say("Its host key is %s (%s). The gateway will take no other.", xssh.FingerprintSHA256(key), key.Type())
	a.say("The gateway's key is in %s.\n", ssh.KeyFile(a.Config))

	switch {
	case !a.installs():
		a.say("On %s, %s is up to date.", a.Name, a.account.binary())
	case a.account.digest == "":
		a.say("On %s, this installs %s (%d MB).", a.Name, a.account.binary(), a.binary.size/1e6)
	default:
		a.say("On %s, this replaces %s (%d MB).", a.Name, a.account.binary(), a.binary.size/1e6)
	}
	for _, e := range a.edits {
		if len(e.planned.added) == 0 {
			a.say("On %s, ~/.ssh/authorized_keys is up to date.", e.server)
			continue
		}
		a.say("On %s, this changes ~/.ssh/authorized_keys:", e.server)
		for _, line := range e.planned.removed {
			a.say("  - %s", line)
		}
		for _, line := range e.planned.added {
			a.say("  + %s", line)
		}
	}
	a.showWarnings()
	a.say("")
}

func (a *adding) showWarnings() {
	if a.known != nil && !sameKey(a.known.HostKey, a.server.HostKey) {
		a.say("\nWARNING: the config has another host key for %s, %s.\nGo on only if you know why it has changed.",
			a.Name, xssh.FingerprintSHA256(a.known.HostKey))
	}
	if a.account.root {
		a.say("\nWARNING: this login is root. Confined commands could read root's files, and an unconfined one would own\n" +
			"the machine. Make a user for the gateway, and add that login instead.")
	}
	if via := a.server.Via; via != nil && len(a.edits[1].planned.added) > 0 {
		a.say("\nsshd lets a key that may jump also create Unix sockets as its user, and no key option stops that.\n"+
			"To stop it, put `AllowStreamLocalForwarding no` in the sshd_config of %s.", via.Name)
	}
}

func (a *adding) showConfig() {
	file, now := cmp.Or(a.Config.Path, "the config"), EntryOf(&a.server)
	switch {
	case a.known == nil && len(a.Config.Servers) == 0:
		a.say("\nAdd this to %s:\n\nservers:", file)
	case a.known == nil:
		a.say("\nAdd this under `servers` in %s:\n", file)
	case a.known.Route() == a.server.Route() && slices.Equal(a.known.Tags, now.Tags):
		a.say("%s has it already.", file)
		return
	default:
		a.say("\nChange these keys of %s in %s, and keep its others:\n", a.Name, file)
	}
	a.say("  %s:\n    ssh: %q\n    host_key: %q", yamlWord(a.Name), now.SSH, keyText(a.server.HostKey))
	if now.Via != "" {
		a.say("    via: %s", yamlWord(now.Via))
	}
	if len(now.Tags) > 0 {
		for i, tag := range now.Tags {
			now.Tags[i] = yamlWord(tag)
		}
		a.say("    tags: [%s]", strings.Join(now.Tags, ", "))
	}
}

// yamlWord quotes a name that YAML would not read as text, such as 1.10 or null.
func yamlWord(name string) string {
	text, _ := yaml.Marshal(name) // a string always encodes
	return strings.TrimSpace(string(text))
}
