package approval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gateway/channels"
)

// LogLine is a request as its requester sees it in the status message: what it is, who
// approved it, and how it ended. It is Markdown. name says what to call a user's or a group's id.
func (r *Request) LogLine(name func(id string) string) string {
	mark, state := r.Progress()
	if r.State == Pending {
		return mark + " " + r.waiting(name)
	}
	switch {
	case r.Under != "":
		state += ", under the task approval"
	case r.Task != nil && !r.Task.Until.IsZero():
		state += ", task approved by " + callAll(r.Approvals)
	case len(r.Approvals) > 0:
		state += ", approved by " + callAll(r.Approvals)
	}
	return mark + " " + channels.Span(r.Headline()) + " " + channels.Escape(oneLine(state, maxField))
}

// Progress says where a request stands, as an emoji and in words.
func (r *Request) Progress() (mark, state string) {
	switch {
	case r.Kind == Connection && r.State == Approved:
		return "✅", "allowed"
	case r.Job != 0 && r.Running():
		return "▶️", "running as the job " + r.ID
	case r.State == Pending, r.State == Approved:
		return "⏳", "about to run"
	case r.State == Started:
		return "▶️", "running"
	case r.State == Unknown && r.Result != nil: // on some of its servers
		return "❓", r.Result.Ending
	case r.State == Unknown:
		return "❓", "outcome unknown"
	case r.State == TimedOut:
		return "⌛", r.notDone() + ": nobody approved it in time"
	case r.State == Cancelled:
		return "🚫", r.notDone() + ": cancelled"
	case r.DeniedBy != nil:
		return "❌", "denied by " + r.DeniedBy.Called()
	case r.Result == nil:
		return "❌", "not allowed: " + r.Why
	}
	if mark, state = "✅", r.Result.Ending; r.Result.ExitCode != 0 {
		mark = "⚠️"
	}
	if took := r.Result.Took.Round(time.Second); took > 0 && !strings.HasPrefix(state, "timed out") {
		state += " after " + Duration(took)
	}
	return mark, state
}

// waiting tells the requester who is being asked.
func (r *Request) waiting(name func(id string) string) string {
	who := "the operator"
	switch r.Backend {
	case Webhook:
		who = "the approval webhook"
	case Chat:
		var names []string
		for _, id := range r.Approvers[:min(len(r.Approvers), 5)] {
			names = append(names, oneLine(name(id), maxHeadline))
		}
		if more := len(r.Approvers) - len(names); more > 0 {
			names = append(names, fmt.Sprint(more, " more"))
		}
		if who = cmp.Or(strings.Join(names, " or "), "anyone in the approvals chat"); r.Quorum > 1 {
			who = fmt.Sprintf("%d of: %s", r.Quorum, cmp.Or(strings.Join(names, ", "), "those in the approvals chat"))
		}
	}
	text := fmt.Sprintf("Waiting up to %s for approval from %s. Request %s: %s",
		Duration(r.Deadline.Sub(r.Created)), channels.Escape(who), channels.Span(r.ID), channels.Span(r.Headline()))
	if r.Backend == Queue {
		text += "\nIt can be decided in the console, or on the server with " + channels.Span("gateway approvals approve "+r.ID) + "."
	}
	if r.Advice != "" {
		text += "\n\n" + r.Advice
	}
	return text
}

// NeedsNotice reports whether the requester of a pending request must be told more than they can see on its card.
func (r *Request) NeedsNotice() bool {
	return r.Advice != "" || !slices.ContainsFunc(r.Cards, func(c Posting) bool { return r.Source.Is(c.To) })
}
