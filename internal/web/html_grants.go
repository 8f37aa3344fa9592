package web

import (
	"cmp"
	"strings"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"gateway/approval"
)

func grantsView(grants []approval.Grant) view {
	return view{"grants", "Grants", Group{
		H1(Text("Grants")),
		Section(ID("grants"), Class("stack"), live(),
			Map(grants, grantCard),
			If(len(grants) == 0, empty("no-grants", "No grant is in force",
				Text("“Approve for 1 h” lets one person repeat one command, or reach one host, without asking again."))),
		),
	}}
}

func grantCard(g approval.Grant) Node {
	holder := approval.Person{ID: g.User, Name: g.UserName}
	return Article(Class("card"), ID(g.ID),
		Header(
			H2(visible(holder.String()+" "), Span(Class("hint"), Text("on "+g.Channel))),
			countdown(g.Expires),
		),
		Pre(Class("command"), Code(visible(cmp.Or(g.Command, g.Tool)))),
		Dl(Class("facts"),
			fact("Given by", visible(g.Approver.String())),
			fact("Until", moment(g.Expires)),
			fact("Agent", visible(g.Agent)),
			If(len(g.Servers) > 0, fact("Servers", visible(strings.Join(g.Servers, ", ")))),
			If(g.Dir != "", fact("Folder", visible(g.Dir))),
			If(len(g.Hosts) > 0, fact("Hosts", visible(strings.Join(g.Hosts, ", ")))),
			fact("Id", Text(g.ID)),
		),
		Footer(jsonForm(address("/grants/%s/revoke", g.ID), Button(Class("danger"), Text("Revoke")))),
	)
}
