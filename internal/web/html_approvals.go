package web

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"gateway/approval"
	"gateway/channels"
)

// requestLists is one page of the waiting requests, and one of the rest.
type requestLists struct {
	pending, settled []approval.Request
	more, next       int    // how many wait beyond this page, and where they start
	older            string // the request below which the history goes on
}

func approvalsView(l requestLists) view {
	return view{"approvals", "Approvals", Group{
		H1(Text("Approvals")),
		Section(ID("pending"), Class("stack"), Aria("label", "Waiting"), live(),
			Map(l.pending, func(r approval.Request) Node { return requestCard(&r).html() }),
			If(len(l.pending) == 0, Div(Class("empty"), ID("none-pending"),
				H2(Text("Nothing is waiting")), P(Text("A request shows here the moment that it is made, from any channel.")))),
			If(l.more > 0, more("more-pending", address("/approvals?from=%s", strconv.Itoa(l.next)), fmt.Sprint(l.more, " more, with later deadlines"))),
		),
		H2(Text("History")),
		Section(ID("history"), Class("panel rows"), Aria("label", "History"), live(),
			Map(l.settled, func(r approval.Request) Node { return settledRow(&r) }),
			If(len(l.settled) == 0, hint(ID("no-history"), Text("Nothing has been run or refused yet."))),
			If(l.older != "", more("older", address("/approvals?before=%s#history", l.older), "Older")),
		),
	}}
}

// requestView is one request's own page. It links to the audit page where the site has one.
func requestView(r *approval.Request, audited bool) view {
	title := "Request " + r.ID
	return view{"request", title, Group{
		H1(Text(title)),
		Section(ID("request"), Class("stack"), live(),
			requestCard(r).html(),
			If(r.State != approval.Pending, Div(Class("panel detail"), ID("ending"), P(outcome(r)), ending(r))),
		),
		If(audited, more("audited", address("/audit?request_id=%s", r.ID), "Its audit entries")),
	}}
}

func requestCard(r *approval.Request) cardView {
	card := cardView{Card: approval.Card(r), action: address("/approve/%s/decide", r.ID), reasons: true}
	if r.State == approval.Pending {
		card.deadline = r.Deadline
	}
	return card
}

func settledRow(r *approval.Request) Node {
	card := requestCard(r)
	headline := strings.ReplaceAll(channels.Cut(card.Command, 200), "\n", " ↵ ")
	return row("settled-"+r.ID, outcome(r), headline, Group{visible(r.Source.From.String() + " · "), moment(r.Created)},
		card.command(), ending(r), factList(slices.Concat(card.Lead, card.Fields)), hint(Text(card.SmallPrint)), card.status())
}

// ending is what a request printed and how it ended, or why it has no result.
func ending(r *approval.Request) Node {
	if r.Result == nil {
		return hint(visible(cmp.Or(r.Reason, r.Why)))
	}
	return Group{
		If(r.Result.Output != "", Pre(Class("output"), TabIndex("0"), Aria("label", "Output"), Code(visible(r.Result.Output)))),
		hint(visible(r.Result.Ending), Textf(" · %s", r.Result.Took.Round(time.Millisecond))),
	}
}

func outcome(r *approval.Request) Node {
	switch {
	case r.State == approval.Approved, r.State == approval.Started:
		return pill("busy", "running")
	case r.State == approval.Denied:
		return pill("bad", "denied")
	case r.State == approval.Unknown:
		return pill("warn", "outcome unknown")
	case r.Result == nil:
		return pill("", strings.ReplaceAll(string(r.State), "_", " "))
	case r.Result.ExitCode < 0:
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
