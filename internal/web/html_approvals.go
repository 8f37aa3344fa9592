package web

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"gateway/approval"
)

// requestLists is one page of the waiting requests, and one of the rest.
type requestLists struct {
	pending, settled []approval.Request
	tasks            []approval.Request // those whose task is under way
	more, next       int                // how many wait beyond this page, and where they start
	older            string             // the request below which the history goes on
}

func approvalsView(c caller, l requestLists) view {
	whatShows := "A request shows here the moment that it is made, from any channel."
	if c.is(person) {
		whatShows = "Your own requests show here, and those that you may decide."
	}
	return view{"approvals", "Approvals", Group{
		H1(Text("Approvals")),
		Section(ID("tasks"), Class("stack"), Aria("label", "Tasks under way"), live(),
			Map(l.tasks, func(r approval.Request) Node { return taskRow(c, &r) }),
		),
		Section(ID("pending"), Class("stack"), Aria("label", "Waiting"), live(),
			Map(l.pending, func(r approval.Request) Node { return cardFor(c, &r).html() }),
			If(len(l.pending) == 0, empty("none-pending", "Nothing is waiting", Text(whatShows))),
			If(l.more > 0, more("more-pending", address("/approvals?from=%s", strconv.Itoa(l.next)), fmt.Sprint(l.more, " more, with later deadlines"))),
		),
		H2(Text("History")),
		Section(ID("history"), Class("panel rows"), Aria("label", "History"), live(),
			Map(l.settled, func(r approval.Request) Node { return settledRow(c, &r) }),
			If(len(l.settled) == 0, hint(ID("no-history"), Text("Nothing has been run or refused yet."))),
			If(l.older != "", more("older", address("/approvals?before=%s#history", l.older), "Older")),
		),
	}}
}

// requestView is one request's own page. It links to the audit page where the site has one.
func requestView(c caller, r *approval.Request, audited bool) view {
	title := "Request " + r.ID
	return view{"request", title, Group{
		H1(Text(title)),
		Section(ID("request"), Class("stack"), live(),
			cardFor(c, r).html(),
			If(r.State != approval.Pending, Div(Class("panel detail"), ID("ending"), P(outcome(r)), ending(c, r))),
		),
		If(audited, more("audited", address("/audit?request_id=%s", r.ID), "Its audit entries")),
	}}
}

// taskRow is a task that is under way, with what has run under it and its Stop.
func taskRow(c caller, r *approval.Request) Node {
	card := cardFor(c, r)
	_, status := cutMark(card.Status)
	about := cmp.Or(strings.Join(strings.Fields(r.Source.Question), " "), card.headline())
	return Article(Class("card task"), ID("task-"+r.ID), Aria("label", "Task "+r.ID),
		Header(
			pill("busy", "task under way"),
			H3(A(Href(address("/approve/%s", r.ID)), visible(about))),
			card.buttons(),
		),
		Pre(Class("log"), code(strings.TrimSpace(card.headline()+"\n"+card.Log))),
		hint(Text("Asked by "+r.Source.From.Called()+" · "+status)),
	)
}

func settledRow(c caller, r *approval.Request) Node {
	card := cardOf(r, "")
	return row("settled-"+r.ID, outcome(r), card.headline(), Group{visible(r.Source.From.Called() + " · "), moment(r.Created)},
		card.status(), card.body(), ending(c, r))
}

// ending is what a request printed and how it ended, or why it has no result.
func ending(c caller, r *approval.Request) Node {
	if r.Result == nil {
		return hint(visible(cmp.Or(r.Reason, r.Why)))
	}
	return Group{
		If(r.Result.Output != "" && c.owns(r), output(r.Result.Output)),
		hint(visible(r.Result.Ending), Textf(" · %s", r.Result.Took.Round(time.Millisecond)),
			If(r.Result.Output != "" && !c.owns(r), Text(" · only its requester sees the output"))),
	}
}

func outcome(r *approval.Request) Node {
	switch {
	case r.Kind == approval.Connection && r.State == approval.Approved:
		return pill("good", "allowed")
	case r.State == approval.Approved, r.State == approval.Started:
		return pill("busy", "running")
	case r.State == approval.Denied:
		return pill("bad", "denied")
	case r.State == approval.Unknown:
		return pill("warn", "outcome unknown")
	case r.Result == nil:
		return pill("", strings.ReplaceAll(string(r.State), "_", " "))
	case strings.HasPrefix(r.Result.Ending, "timed out"):
		return pill("warn", "timed out")
	case r.Result.ExitCode < 0, strings.HasPrefix(r.Result.Ending, "ended early"):
		return pill("warn", "stopped")
	case r.Action.Script == "" && r.Result.ExitCode == 0:
		return pill("good", "done")
	case r.Action.Script == "":
		return pill("warn", "failed")
	case r.Result.ExitCode == 0:
		return pill("good", "exit 0")
	}
	return pill("warn", fmt.Sprint("exit ", r.Result.ExitCode))
}
