// Package approval says whether a call may run, and holds it until a person decides.
//
// Start at [Policy.Judge], a pure function that the daemon, lint and explain
// all use; then [Broker], which carries a request through its life. A request
// is settled once, and a time-out counts as a denial. Package channels shows
// the cards, and package shell runs the commands.
package approval

import (
	"cmp"
	"strings"

	"gateway/config"
)

// Host holds the facts about this machine that policy depends on.
type Host struct {
	// Loopback is set when the control listener can be reached from this machine alone.
	Loopback bool
	// Unconfinable says why the kernel cannot confine commands, or is nil.
	Unconfinable error
}

// Policy is all that decides what may run on one channel. Its methods change nothing.
type Policy struct {
	Config  *config.Config
	Channel *config.Channel
	Host    Host
	// PairedOwner became the owner by pairing. owner_user_id outranks them.
	PairedOwner string
}

// Standing is how far a person is trusted on a channel.
type Standing int

// The standings.
const (
	Stranger Standing = iota
	Guest             // let in by unknown_user_policy: may ask, and never approves
	Admitted
)

// Person is someone as a channel knows them at this moment.
type Person struct {
	ID, Name string
	Groups   []string // those of their roles and groups that the config names
	Standing Standing
}

// In reports whether the list names the person, or a group of theirs.
func (p Person) In(list config.IDs) bool { return list.Has(p.ID) || list.Has(p.Groups...) }

// IsGroup reports whether an entry in a list of people stands for several.
func IsGroup(entry string) bool {
	return strings.HasPrefix(entry, "role:") || strings.HasPrefix(entry, "group:")
}

// Owner returns the id of the channel's owner, or "".
func (p Policy) Owner() string { return cmp.Or(p.Channel.Owner, p.PairedOwner) }

// Operator returns the owner, or else the sole allowed user, or "".
func (p Policy) Operator() string {
	if allowed := p.Channel.AllowedUsers.List; p.Owner() == "" && len(allowed) == 1 && !IsGroup(allowed[0]) {
		return allowed[0]
	}
	return p.Owner()
}

// IsPerson reports whether id is known to stand for one person's direct messages.
func (p Policy) IsPerson(id string) bool {
	if isPerson := p.Channel.Platform.IsPerson; isPerson != nil {
		return isPerson(id)
	}
	return id == p.Owner() || p.Channel.AllowedUsers.Has(id) || p.Channel.Approval.Users.Has(id)
}

// Warnings returns the lines that an operator should see when this policy takes effect.
func (p Policy) Warnings() []string {
	if !p.Channel.Shell.Allow {
		return nil
	}
	var lines []string
	if p.Channel.Shell.AutoApprove && !p.Channel.Shell.AcknowledgeExposed && p.Exposure() != "" {
		lines = append(lines, "Channel '"+p.Channel.Name+"' enables shell on an exposed/multi-user surface; "+
			"downgrading auto_approve_shell to require approval. Set auto_approve_shell_acknowledge_exposed: true to keep blanket auto-approval.")
	}
	if warning := p.Route().Warning; warning != "" && !p.approvesEveryone() {
		lines = append(lines, warning)
	}
	return lines
}
