package approval

import (
	"gateway/config"
)

// Exposure says why the channel counts as exposed, or returns "".
func (p Policy) Exposure() string {
	switch {
	case !p.Machine.Loopback:
		return "the gateway is not bound to loopback"
	case p.Channel.GroupPolicy != "":
		return "the channel has a group_policy"
	}
	return ""
}

func (p Policy) approvesEveryone() bool {
	return p.Channel.Shell.AutoApprove && p.Channel.Shell.AcknowledgeExposed
}

// NoOperator is the advice for a channel whose auto-approval has nobody to apply to.
const NoOperator = "auto_approve_shell applies to the operator only, and this channel has none. " +
	"To name one, set owner_user_id to your id, which /whoami shows."

var tooOld = "the message is over " + Duration(Fresh) + " old"

// autoApproval says whether a's calls run unasked, why, and which key settles it.
func (p Policy) autoApproval(a Asker) (yes bool, why, key string) {
	const auto = "auto_approve_shell"
	switch platform := p.Channel.Platform; {
	case a.Via == ViaHook:
		return false, "hooks are never auto-approved", auto
	case platform.Name == config.Terminal && p.Config.Switches.ToolSafety == config.SafetyOff:
		return true, "tool safety is off", ""
	case a.Via == ViaWorkflow:
		return true, "the operator has opted in to running this workflow", ""
	case !p.Channel.Shell.AutoApprove:
		return false, "auto_approve_shell is off", auto
	case a.Woken:
		return false, "a job's end started this task, and no message", auto
	case a.Stale:
		return false, tooOld, auto
	case p.approvesEveryone():
		return true, "auto-approved, with exposure acknowledged", "auto_approve_shell_acknowledge_exposed"
	case p.Exposure() != "" && p.Machine.Loopback:
		return false, p.Exposure(), "group_policy"
	case p.Exposure() != "":
		return false, p.Exposure(), auto
	case a.Via == ViaSchedule:
		return false, "schedules are never auto-approved", auto
	case !platform.ProvesSender:
		return false, platform.Title + " is never auto-approved, since its senders can be forged", auto
	case !a.Direct:
		return false, "this is not a one-to-one message", auto
	case p.Operator() == "":
		return false, NoOperator, "owner_user_id"
	case a.ID != p.Operator():
		return false, "the sender is not the operator", "owner_user_id"
	case a.Steered:
		return false, "the model has read a forwarded message or the web, whose authors may have steered it", auto
	}
	return true, "auto-approved for the operator's direct messages", auto
}
