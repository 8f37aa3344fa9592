package approval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gateway/config"
	"gateway/shell"
)

// briefEntries is the most entries of one list that a model is told.
const briefEntries = 12

// Brief tells a model where it is, from the facts that policy uses, so that it need not spend
// a card to find a limit. It is the same for everyone on a channel, which lets prompt caches hit.
func (p Policy) Brief() string {
	ch := p.Channel
	lines := []string{"People reach you through " + cmp.Or(ch.Platform.Title, "the "+ch.Platform.Name) + "."}
	if ch.OnHost() {
		lines = append(lines,
			fmt.Sprintf("Commands run on the host %s (%s), as the user %s.", p.Machine.Name, p.Machine.System, p.Machine.User),
			"They start in the workspace, "+p.Config.Gateway.Workspace+", whose files last between commands and messages.")
	} else {
		lines = append(lines, "Commands run in an environment: "+p.Machine.Describe(ch)+".")
	}
	lines = append(lines, fmt.Sprintf("Each runs in a new shell for at most %s, and all that it starts ends with it.", Duration(ch.Shell.Timeout)))
	if ch.Platform.Name != config.Terminal {
		lines = append(lines, "For longer work, or a server that must stay up, set `background`: it then runs as a job for up to "+Duration(ch.Shell.JobTimeout)+".")
	}
	if p.kernelConfines() {
		lines = append(lines, p.briefFence()...)
	}
	if p.AsksForHosts(shell.Confined) {
		lines = append(lines, p.briefHosts()...)
	}
	return "- " + strings.Join(append(lines, p.briefApprovals()...), "\n- ")
}

func (p Policy) briefFence() []string {
	box := p.Channel.Sandbox
	lines := []string{
		"A sandbox lets them write only to " + listed(append([]string{"the workspace", "$HOME", "$TMPDIR"}, box.Write...)) +
			". That $HOME is the sandbox's own, and $TMPDIR is not /tmp.",
		"They can read " + listed(append(slices.Clone(box.Read), "the rest of the system")) + ". Closed to them are " +
			listed(append([]string{"the user's real home", "its credentials", "the gateway's own files"}, box.Hide...)) + ". There is no sudo.",
	}
	switch {
	case p.Channel.Environment != nil:
		lines = append(lines, "Their environment: "+p.Machine.Describe(p.Channel)+".")
	case box.Network == config.NetworkOpen:
		lines = append(lines, "The network is open.")
	case !p.AsksForHosts(shell.Confined):
		lines = append(lines, "There is no network.")
	}
	if box.Escalate {
		return append(lines, "Use `unconfined` only for a step that the sandbox rules out. It always waits for a person.")
	}
	return append(lines, "No command may be `unconfined`.")
}

func (p Policy) briefHosts() []string {
	hosts := append(slices.Clone(p.Channel.Sandbox.Hosts), "servers that they start")
	if i := slices.Index(hosts, "public"); i >= 0 {
		hosts[i] = "any public address"
	}
	lines := []string{"Commands reach " + listed(hosts) + ". Any other host, even localhost, needs approval, " +
		"so list all that the task needs in `hosts` of its first command that waits."}
	if p.Channel.OnHost() { // a container goes through a proxy instead
		lines = append(lines, "There is no UDP or ping. Names resolve to stand-in addresses, not real ones.")
	}
	return lines
}

func (p Policy) briefApprovals() (lines []string) {
	ch := p.Channel
	if ch.Shell.AutoApproveReadOnly && ch.Environment == nil && p.kernelConfines() {
		lines = append(lines, "With `read_only`, a command runs at once, with no approval. It can then write nothing, has no network, and "+
			"reads only "+listed(append([]string{"programs", "/proc", "/sys", "the workspace"}, ch.Sandbox.Read...))+
			"; elsewhere it sees names and sizes. Use it to look around.")
	}
	allow := ch.Permissions.Allow
	if p.CannotConfine() { // then every command takes a person
		allow = nil
	}
	for _, rules := range []struct {
		says string
		list []config.Rule
	}{
		{"These need no approval, if the line has no variable, glob or redirection: ", allow},
		{"These always need their own approval: ", ch.Permissions.Ask},
		{"These are refused: ", ch.Permissions.Deny},
	} {
		var texts []string
		for _, rule := range rules.list {
			texts = append(texts, "`"+rule.Text+"`")
		}
		if len(texts) > 0 {
			lines = append(lines, rules.says+listed(texts)+".")
		}
	}
	switch {
	case ch.Permissions.DenyByDefault:
		return append(lines, "Other commands are refused, unless the message says that they need no approval.")
	case p.offersTasks():
		return append(lines, "Other commands and file changes wait for a person, who may approve the rest of the task, jobs aside, with one tap. "+
			"So in the first `reason`, say what the whole task will do.")
	}
	return append(lines, "Each other command or file change waits for a person, so use few, and give each a `reason`.")
}

func listed(entries []string) string {
	if more := len(entries) - briefEntries; more > 0 {
		entries = append(slices.Clone(entries[:briefEntries]), fmt.Sprint(more, " more"))
	}
	if last := len(entries) - 1; last > 0 {
		return strings.Join(entries[:last], ", ") + " and " + entries[last]
	}
	return strings.Join(entries, "")
}

// AutoApproves reports whether an asker's confined commands run unasked.
func (p Policy) AutoApproves(a Asker) bool {
	yes, _, _ := p.autoApproval(a)
	return yes && p.Channel.Shell.Allow && !p.CannotConfine()
}
