package web

import (
	"slices"
	"strings"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"gateway/internal/ops/servers"
)

// serversView puts the servers that have failed first.
func serversView(reports []servers.Report) view {
	rank := map[servers.State]int{servers.Failed: -1}
	slices.SortStableFunc(reports, func(a, b servers.Report) int { return rank[a.State] - rank[b.State] })
	return view{"servers", "Servers", Group{
		H1(Text("Servers")),
		Section(ID("servers"), Class("stack"), live(),
			If(len(reports) == 0, Div(ID("no-servers"), Class("empty"),
				P(Text("There are no servers. "), code("gateway servers add"), Text(" sets one up.")))),
			Map(reports, serverCard),
		),
	}}
}

func serverCard(r servers.Report) Node {
	tone := map[servers.State]string{servers.OK: "good", servers.Failed: "bad", servers.Checking: "busy"}[r.State]
	given := func(label, text string) Node { return If(text != "", fact(label, visible(text))) }
	return Article(Class("card"), ID("server-"+r.Name),
		Header(H2(Text(r.Name+" "), Span(Class("hint"), Text(r.SSH))), pill(tone, string(r.State))),
		If(r.Error != "", P(Class("notice bad"), visible(r.Error))),
		Dl(Class("facts"),
			given("Confinement", r.Limits()),
			given("Version", r.Version),
			given("System", r.System),
			given("Workspace", r.Workspace),
			given("Own commands", strings.Join(r.Commands, ", ")),
			given("Via", r.Via),
			given("Tags", strings.Join(r.Tags, ", ")),
			given("Who may ask", r.WhoMayAsk()),
			If(!r.Checked.IsZero(), fact("Checked", Group{moment(r.Checked), Textf(", in %d ms", r.Millis)})),
		),
	)
}
