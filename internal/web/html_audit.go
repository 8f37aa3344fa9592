package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"gateway/channels"
	"gateway/internal/broker"
	"gateway/internal/store"
)

// auditPage is the rows that match a query.
type auditPage struct {
	query, older url.Values // older is the query of the next page, or nil
	rows         []store.AuditRow
	whole        bool // it is of the whole log, and not one person's part
	behind       bool // the search could not look at the newest entries
}

func auditView(p auditPage) view {
	field := func(label, name string, input ...Node) Node {
		return Label(Text(label+" "), Input(Name(name), Value(p.query.Get(name)), Group(input)))
	}
	export := func(format, label string) Node {
		return A(Class("button"), Attr("download"), Text(label), Title("Every entry between the dates, whatever the search"),
			Href(address("/api/audit/export?format=%s&since=%s&until=%s", format, p.query.Get("since"), p.query.Get("until"))))
	}
	return view{"audit", "Audit", Group{
		Div(Class("heading"),
			H1(Text("Audit")),
			If(p.whole, Group{Button(ID("verify"), Text("Verify")), export("jsonl", "Export JSONL"), export("csv", "CSV")}),
		),
		Form(Class("filters"), Action("/audit"), Role("search"),
			field("Search", "q", Type("search"), Placeholder("Whole words: a name, a command, denied, apr-…"), AutoCapitalize("off")),
			field("From (UTC)", "since", Type("date")),
			field("To (UTC)", "until", Type("date")),
			Button(Class("primary"), Text("Search")),
		),
		If(p.behind, P(Class("notice warn"), Text("The log is still being indexed, so the newest entries are missing here. Try again in a minute."))),
		Section(ID("entries"), Class("panel rows"), Aria("label", "Entries"),
			Map(p.rows, auditRow),
			If(len(p.rows) == 0 && p.older == nil, hint(Text("Nothing matches."))),
			If(p.older != nil, more("older", "/audit?"+p.older.Encode(), "Older")),
		),
	}}
}

func auditRow(entries store.AuditRow) Node {
	last := entries.Last()
	var r broker.Record
	_ = json.Unmarshal(last.Detail, &r) // an entry of another kind leaves it empty
	headline, who := Gist(last), actorOf(last)
	if r.Requester != "" {
		headline, who = cmp.Or(r.Command, headline), whoDecided(r)
	}
	headline = strings.ReplaceAll(channels.Visible(channels.Cut(headline, 200)), "\n", " ↵ ")
	aside := Group{If(who != "", visible(who+" · ")), If(last.Channel != "", Text(last.Channel+" · ")), moment(last.At)}

	fields := slices.DeleteFunc(detailFields(last.Detail), func(f channels.Field) bool { return f.Label == "question sha256" })
	if r.QuestionDigest != "" {
		question := cmp.Or(channels.Visible(last.Question), "No longer kept. Its SHA-256 is "+r.QuestionDigest+".")
		fields = slices.Insert(fields, 0, channels.Field{Label: "question", Value: question})
	}
	return row(fmt.Sprint("entry-", last.Seq), auditOutcome(entries, r), headline, aside,
		factList(fields),
		Ol(Class("steps"), Map(entries, func(e store.AuditEntry) Node {
			return Li(moment(e.At), Span(Text(strings.ReplaceAll(e.Kind, "_", " ")), If(e.Actor != "", visible(" · "+actorOf(e)))),
				Span(Title(e.Hash), Textf("entry %d", e.Seq)))
		})),
		If(last.Request != "", hint(A(Href(address("/approve/%s", last.Request)), Text(last.Request)))),
	)
}

// auditOutcome says how a row stands. r is its last entry's detail.
func auditOutcome(entries store.AuditRow, r broker.Record) Node {
	kind := entries.Last().Kind
	for _, e := range entries {
		if e.Kind != "stopped" && e.Kind != "raised" { // those are of what followed the request
			kind = e.Kind
		}
	}
	code, exited := strings.CutPrefix(r.Ending, "exit code ")
	switch {
	case kind == "finished" && exited && code == "0":
		return pill("good", "exit 0")
	case kind == "finished" && exited:
		return pill("warn", "exit "+code)
	case kind == "finished" && (r.Ending == "done" || r.Ending == fmt.Sprint(len(r.Servers), " done")):
		return pill("good", r.Ending)
	case kind == "finished":
		return pill("warn", channels.Visible(channels.Cut(cmp.Or(r.Ending, kind), 24)))
	case kind == "requested", kind == "voted":
		return pill("busy", "waiting")
	case kind == "started":
		return pill("busy", "running")
	case kind == "unknown":
		return pill("warn", "outcome unknown")
	case kind == "denied", kind == "reload" && strings.HasPrefix(Gist(entries.Last()), "failed"):
		return pill("bad", kind)
	case kind == "approved", kind == "granted", kind == "paired":
		return pill("good", kind)
	}
	return pill("", strings.ReplaceAll(kind, "_", " "))
}
