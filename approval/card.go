package approval

import (
	"cmp"
	"fmt"
	"strings"

	"gateway/channels"
	"gateway/shell"
)

const maxField = 200

// Subject is the whole of what a request would run, with nothing invisible in it.
func (r *Request) Subject() string {
	switch a := r.Action; r.Kind {
	case ToolCall:
		return channels.Visible(a.Tool + " " + a.Arguments)
	case Connection:
		return channels.Visible(connectTo(r.Target.Connection) + "\n# for:\n" + a.Script)
	case NamedCommand:
		call := strings.TrimSpace("/" + a.Tool + " " + shell.Quote(a.Args...))
		return channels.Visible(call + "\n# runs:\n" + a.Script)
	default:
		return channels.Visible(a.Script)
	}
}

// Card shows a request as it now stands.
func Card(r *Request) channels.Card {
	if r.Kind == Connection {
		return hostCard(r)
	}
	card := channels.Card{RequestID: r.ID, Title: "Run this command?", Command: r.Subject(), Status: Status(r)}
	field := func(label, value string) {
		if value != "" {
			card.Fields = append(card.Fields, channels.Field{Label: label, Value: oneLine(value, maxField)})
		}
	}
	field("Asked by", r.Source.From.String())
	field("Where", r.Source.Where())
	if r.Kind == ToolCall {
		card.Title = "Use this tool?"
		field("Risk", r.Action.Risk)
	} else {
		if r.Target.Mode == shell.Unconfined {
			card.Title = "⚠️ Run this command UNCONFINED?"
		}
		field("Folder", cmp.Or(r.Target.Dir, "the environment's working folder"))
		field("Confinement", r.Target.Confinement)
		field("Hosts", describeHosts(r.Target.Hosts))
		field("May reach", strings.Join(r.Target.Reach, ", "))
		field("Time limit", Duration(r.Limits.Timeout))
	}
	if r.Limits.Detach {
		field("Detached", "what it starts may outlive it")
	}
	field("Request", r.ID)
	if r.State == Pending {
		field("Answer by", r.Deadline.UTC().Format("2006-01-02 15:04:05 UTC"))
		card.Buttons = []channels.Choice{channels.Approve, channels.Deny}
		if r.Grantable {
			card.Buttons = append(card.Buttons, channels.ApproveHour)
		}
	}
	return card
}

// Status says how a request was decided, or how far a quorum has come.
func Status(r *Request) string {
	names := make([]string, len(r.Approvals))
	for i, by := range r.Approvals {
		names[i] = by.String()
	}
	approvers := oneLine(strings.Join(names, ", "), maxField)
	switch {
	case r.State == TimedOut:
		return "⌛ Timed out — " + r.missed()
	case r.State == Cancelled:
		return "🚫 Cancelled — " + r.missed()
	case r.DeniedBy != nil && r.Reason != "":
		return oneLine("❌ Denied by "+r.DeniedBy.String()+": "+r.Reason, maxField)
	case r.DeniedBy != nil:
		return oneLine("❌ Denied by "+r.DeniedBy.String(), maxField)
	case r.State == Denied:
		return "❌ Denied by policy"
	case r.State != Pending && len(names) == 0:
		return "✅ Allowed by policy"
	case r.State != Pending:
		return "✅ Approved by " + approvers
	case len(names) > 0:
		return fmt.Sprintf("%d of %d approvals so far: %s", len(names), r.Quorum, approvers)
	case r.Quorum > 1:
		return fmt.Sprintf("Needs %d approvals", r.Quorum)
	}
	return ""
}
