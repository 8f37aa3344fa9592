// Package approval says whether a call may run, and who may decide one that has to be asked about.
//
// Start at [Policy.Judge], which the daemon, lint and explain all use, and then
// [Request] and [Policy.Decide]. A request is settled once, and a time-out counts
// as a denial. All of it is pure: the time and the facts of the machine are
// arguments, and the caller stores the result.
package approval

import (
	"cmp"

	"gateway/config"
)

// Machine holds the facts about this machine that policy depends on.
type Machine struct {
	// Name is its host name, System its operating system, and User whom commands run as.
	Name, System, User string
	// Loopback is set when the control listener can be reached from this machine alone.
	Loopback bool
	// Unconfinable says why the kernel cannot confine commands, or is nil.
	Unconfinable error
	// Resolve follows the links in a path.
	Resolve func(path string) string
	// Describe names a channel's environment in a short line.
	Describe func(*config.Channel) string
	// AsksForHosts reports whether the place where a channel's commands run can hold a connection, and is set to.
	AsksForHosts func(*config.Channel) bool
}

// Policy is all that decides what may run on one channel. Its methods change nothing.
type Policy struct {
	Config  *config.Config
	Channel *config.Channel
	Machine Machine
	// PairedOwner became the owner by pairing. owner_user_id outranks them.
	PairedOwner string

	terms *Terms // see [Policy.With]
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
	return id == p.Owner() || p.Channel.AllowedUsers.Has(id) || p.Channel.Approvers().Has(id)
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
