package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"gateway/channels"
	"gateway/internal/store"
)

var auditKinds = []string{
	"requested", "voted", "approved", "denied", "timed_out", "cancelled", "started", "finished", "unknown",
	"fetched", "granted", "revoked", "paired", "unpaired", "reload", "pruned", "restored",
}

// auditView shows the entries that match query. older is the query of the next page, or nil.
func auditView(query url.Values, entries []store.AuditEntry, older url.Values) view {
	filter := func(label, name, example string) Node {
		return Label(Text(label+" "), Input(Name(name), Value(query.Get(name)), Placeholder(example), AutoCapitalize("off")))
	}
	return view{"audit", "Audit", Group{
		Div(Class("heading"),
			H1(Text("Audit")),
			Button(ID("verify"), Text("Verify")),
			A(Class("button"), Href("/api/audit/export"), Attr("download"), Text("Export")),
		),
		Form(Class("filters"), Action("/audit"), Role("search"),
			Label(Text("Kind "), Select(Name("kind"),
				Option(Value(""), Text("any")),
				Map(auditKinds, func(kind string) Node { return Option(If(kind == query.Get("kind"), Selected()), Text(kind)) }),
			)),
			filter("Channel", "channel", "any"),
			filter("Actor", "actor", "user id"),
			filter("Request", "request_id", "apr-…"),
			filter("Since", "since", "12h, 7d, a date"),
			Button(Class("primary"), Text("Filter")),
		),
		Section(ID("entries"), Class("panel rows"), Aria("label", "Entries"),
			Map(entries, auditRow),
			If(len(entries) == 0, hint(Text("No entry matches."))),
			If(older != nil, more("older", "/audit?"+older.Encode(), "Older")),
		),
	}}
}

func auditRow(e store.AuditEntry) Node {
	tone := ""
	switch e.Kind {
	case "approved", "granted", "paired":
		tone = "good"
	case "denied":
		tone = "bad"
	case "requested", "voted":
		tone = "busy"
	case "unknown":
		tone = "warn"
	}
	aside := Group{If(e.Actor != "", visible(e.Actor+" · ")), If(e.Channel != "", Text(e.Channel+" · ")), moment(e.At)}
	return row(fmt.Sprint("entry-", e.Seq), pill(tone, e.Kind), channels.Visible(channels.Cut(Gist(e), 200)), aside,
		factList(detailFields(e.Detail)),
		hint(
			Textf("Entry %d", e.Seq),
			If(e.Request != "", Group{Text(" of "), A(Href(address("/approve/%s", e.Request)), Text(e.Request))}),
			Text(", with the hash "), code(e.Hash),
		),
	)
}

// detailFields lists the fields of an entry's detail, in the order in which they were recorded.
func detailFields(detail json.RawMessage) (fields []channels.Field) {
	decoder := json.NewDecoder(bytes.NewReader(detail))
	for _, err := decoder.Token(); err == nil && decoder.More(); {
		var name json.Token
		var value json.RawMessage
		if name, err = decoder.Token(); err == nil {
			err = decoder.Decode(&value)
		}
		fields = append(fields, channels.Field{Label: strings.ReplaceAll(fmt.Sprint(name), "_", " "), Value: channels.Visible(plain(value))})
	}
	return fields
}

// plain writes a string, or a list of them, without its JSON.
func plain(value json.RawMessage) string {
	list := make([]string, 1)
	if json.Unmarshal(value, &list[0]) == nil || json.Unmarshal(value, &list) == nil {
		return strings.Join(list, ", ")
	}
	return string(value)
}
