package approval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gateway/channels"
	"gateway/shell"
)

const (
	maxField    = 200
	maxHeadline = 60
)

// Subject is the whole of what a request would do, with nothing invisible in it.
func (r *Request) Subject() string {
	switch a := r.Action; {
	case r.Kind == NamedCommand:
		return channels.Visible(r.summary() + "\n# runs:\n" + a.Script + r.onServers())
	case r.Kind == Connection:
		return channels.Visible(r.summary() + "\n# for:\n" + a.Script)
	case a.Diff != "":
		return channels.Visible(r.summary() + "\n" + a.Diff)
	}
	return channels.Visible(r.summary() + r.onServers())
}

// Headline names a request in a short line.
func (r *Request) Headline() string {
	line := channels.Cut(strings.ReplaceAll(channels.Visible(r.summary()), "\n", " ↵ "), maxHeadline)
	if servers := r.Target.Servers; len(servers) > 0 {
		return "[" + DescribeServers(servers) + "] " + line
	}
	return line
}

func (r *Request) summary() string {
	switch a := r.Action; r.Kind {
	case ToolCall:
		return cmp.Or(a.Summary, a.Tool+" "+a.Arguments)
	case Connection:
		return connectTo(r.Target.Connection)
	case NamedCommand:
		// On one line, or an argument could pose as the script below it.
		return strings.TrimSpace("/" + a.Tool + " " + strings.ReplaceAll(shell.Quote(a.Args...), "\n", `\n`))
	default:
		return a.Script
	}
}

// Card shows a request as it now stands. What an approver needs comes first, and ids last.
func Card(r *Request) channels.Card {
	card := channels.Card{
		RequestID: r.ID, Title: title(r), Command: r.Subject(), Diff: r.Action.Diff != "",
		SmallPrint: smallPrint(r), Status: Status(r), Dangerous: r.Target.Mode == shell.Unconfined,
	}
	add := func(to *[]channels.Field, label, value string) {
		if value != "" {
			*to = append(*to, channels.Field{Label: label, Value: oneLine(value, maxField)})
		}
	}
	asked := r.Source.From.Called()
	if r.Source.Question != "" {
		asked += ": " + quoted(r.Source.Question, maxField-channels.Units(asked)-2)
	}
	add(&card.Lead, "Asked by", asked)
	add(&card.Lead, "The model says", quoted(r.Action.Reason, maxField))
	add(&card.Lead, "About", r.Action.Description)
	if r.Source.ReadOthers {
		add(&card.Fields, "Take care", "the model has also read what other people wrote")
	}
	if r.Action.OtherChat {
		add(&card.Fields, "Privacy", "it names a file that was sent in another chat")
	}
	if where := place(r); r.Target.Dir == "" || channels.Units(channels.Visible(where)) <= maxField {
		add(&card.Fields, "Runs on", where)
	} else { // together, they would lose the end of the path
		add(&card.Fields, "Runs on", r.Target.Host)
		add(&card.Fields, "Folder", r.Target.Dir)
	}
	if q := r.Target.Connection; q != nil {
		add(&card.Fields, "To always allow", r.HowToAllow(q.String()))
	} else {
		fields, below := confinements(r)
		card.Command += below
		for _, line := range fields {
			add(&card.Fields, "Confinement", line)
		}
	}
	if r.Limits.Rolling {
		add(&card.Fields, "Rolling", "one server at a time, until one fails")
	}
	add(&card.Fields, "Hosts", describeHosts(r.Target.Hosts))
	add(&card.Fields, "May reach", strings.Join(r.Target.Reach, ", "))
	if r.Kind == ToolCall && r.Action.Summary == "" {
		add(&card.Fields, "Risk", r.Action.Risk)
	}
	if r.Limits.Background {
		add(&card.Fields, "Background job", "it goes on after this task, for up to "+Duration(r.Limits.Timeout))
	}
	if r.Limits.Detach {
		add(&card.Fields, "Detached", "what it starts may outlive it")
	}
	if r.State == Pending && r.Task != nil {
		add(&card.Fields, channels.ApproveTask.Label(),
			"also lets this task's further sandboxed commands and file changes run, for up to "+Duration(r.Task.For)+taskServers(r))
	}
	card.Buttons, card.Log = buttons(r), taskLog(r.Task)
	return card
}

func title(r *Request) string {
	switch {
	case r.Target.Mode == shell.Unconfined:
		return "⚠️ Run this command UNCONFINED?"
	case r.Kind == Connection && r.Target.Connection.Private:
		return "⚠️ Let this command connect to a PRIVATE address?"
	case r.Kind == Connection:
		return "Let this command connect?"
	case r.Kind != ToolCall:
		return "Run this command?"
	case r.Action.Summary != "" && r.Action.Tool == "send_file":
		return "Send this file?"
	case r.Action.Summary != "":
		return "Change this file?"
	}
	return "Use this tool?"
}

// quoted puts someone's words on one line, in marks that they cannot close.
func quoted(text string, units int) string {
	if text = strings.Join(strings.Fields(text), " "); text == "" {
		return ""
	}
	return "“" + channels.Cut(channels.Visible(strings.NewReplacer("“", `"`, "”", `"`).Replace(text)), units-2) + "”"
}

func place(r *Request) string {
	if t := r.Target; t.Host != "" && t.Dir != "" {
		return t.Host + ", in " + t.Dir
	}
	return r.Target.Host + r.Target.Dir
}

func smallPrint(r *Request) string {
	parts := []string{"Request " + r.ID, "from " + oneLine(r.Source.From.ID, 50) + " on " + oneLine(r.Source.Where(), 130)}
	if r.Limits.Timeout > 0 {
		parts = append(parts, "time limit "+Duration(r.Limits.Timeout))
	}
	if r.State == Pending {
		parts = append(parts, "answer by "+r.Deadline.UTC().Format("2 Jan 15:04 UTC"))
	}
	return strings.Join(parts, " · ")
}

func buttons(r *Request) (choices []channels.Choice) {
	switch {
	case r.Task.Open():
		return []channels.Choice{channels.Stop}
	case r.CanAskAgain():
		return []channels.Choice{channels.Again}
	case r.State != Pending:
		return nil
	}
	choices = []channels.Choice{channels.Approve, channels.Deny}
	if r.Task != nil {
		choices = append(choices, channels.ApproveTask)
	}
	if r.Grantable {
		choices = append(choices, channels.ApproveHour)
	}
	return choices
}

func taskLog(t *Task) string {
	if t == nil || t.Count == 0 {
		return ""
	}
	heading := "# also run under this approval:"
	if t.Count > len(t.Ran) {
		heading = fmt.Sprintf("# also run under this approval (the last %d of %d):", len(t.Ran), t.Count)
	}
	return strings.Join(slices.Concat([]string{heading}, t.Ran), "\n")
}

// Status says how a request was decided, or how far a quorum has come.
func Status(r *Request) string {
	approvers := oneLine(callAll(r.Approvals), maxField)
	switch {
	case r.RaisedBy != nil:
		return "⌛ Timed out — asked again by " + r.RaisedBy.Called()
	case r.State == TimedOut:
		return "⌛ Timed out — " + r.notDone()
	case r.State == Cancelled:
		return "🚫 Cancelled — " + r.notDone()
	case r.DeniedBy != nil && r.Reason != "":
		return oneLine("❌ Denied by "+r.DeniedBy.Called()+": "+r.Reason, maxField)
	case r.DeniedBy != nil:
		return oneLine("❌ Denied by "+r.DeniedBy.Called(), maxField)
	case r.State == Denied:
		return "❌ Denied by policy"
	case r.Under != "":
		return "✅ Run under the task approval " + r.Under
	case r.State != Pending && approvers == "":
		return "✅ Allowed by policy"
	case r.Task.Open():
		return "✅ Approved by " + approvers + ", for the whole task"
	case r.Task != nil && r.Task.Over:
		return "✅ Approved by " + approvers + ", for the whole task, which has ended"
	case r.State != Pending:
		return "✅ Approved by " + approvers
	case approvers != "":
		return fmt.Sprintf("%d of %d approvals so far: %s", len(r.Approvals), r.Quorum, approvers)
	case r.Quorum > 1:
		return fmt.Sprintf("Needs %d approvals", r.Quorum)
	}
	return ""
}

func callAll(people []Person) string {
	names := make([]string, len(people))
	for i, p := range people {
		if names[i] = p.Called(); p.Override {
			names[i] += ", overriding its approvers"
		}
	}
	return strings.Join(names, ", ")
}
