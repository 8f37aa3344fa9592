package web

import (
	"fmt"
	"net/http"
	"time"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"gateway/approval"
)

func layout(f frame) Node {
	title := f.title + " · gateway"
	if f.pending > 0 {
		title = fmt.Sprintf("(%d) %s", f.pending, title)
	}
	return Doctype(HTML(Lang("en"),
		Head(
			Meta(Charset("utf-8")),
			Meta(Name("viewport"), Content("width=device-width, initial-scale=1, interactive-widget=resizes-content")),
			Meta(Name("color-scheme"), Content("light dark")),
			TitleEl(Text(title)),
			Link(Rel("icon"), Href(asset("icon.svg"))),
			Link(Rel("stylesheet"), Href(asset("base.css"))),
			Link(Rel("stylesheet"), Href(asset("pages.css"))),
			Script(Type("module"), Src(asset("console.js"))),
		),
		Body(Data("page", f.name), Data("now", fmt.Sprint(time.Now().UnixMilli())), // the browser's clock may be off
			If(f.caller.is(people), topBar(f)),
			Main(ID("main"), f.body),
			Div(ID("toast"), Role("status")),
		),
	))
}

func topBar(f frame) Node {
	tab := func(name string, label ...Node) Node {
		current := f.name == name || f.name == "request" && name == "approvals"
		return A(Href("/"+name), If(current, Aria("current", "page")), Group(label))
	}
	return Group{
		A(Class("skip"), Href("#main"), Text("Skip to the content")),
		Header(Class("bar"),
			A(Class("brand"), Href("/"), icon("24"), Text("gateway")),
			Nav(Aria("label", "Pages"),
				tab("approvals", Text("Approvals"),
					Span(ID("badge"), live(), If(f.pending > 0, Span(ID("badge-count"), Class("badge"), Textf("%d", f.pending))))),
				If(f.whole, tab("running", Text("Running"))),
				If(f.whole && f.caller.is(operator), Group{tab("chat", Text("Chat")), tab("channels", Text("Channels")), tab("usage", Text("Usage"))}),
				If(f.whole && f.caller.is(operator) && f.servers, tab("servers", Text("Servers"))),
				If(f.whole, Group{tab("grants", Text("Grants")), tab("schedules", Text("Schedules")), tab("audit", Text("Audit"))}),
			),
			jsonForm("/logout", ID("logout"), If(f.caller.is(person), Span(ID("who"), Text(f.caller.who.Called()))),
				Button(Class("quiet"), Text("Log out"))),
		),
		P(ID("offline"), Class("banner"), Role("alert"), Attr("hidden"), Text("The gateway does not answer, so this page may be out of date. Trying again…")),
		NoScript(P(Class("banner"), Text("Deciding and chatting here need JavaScript. "), code("gateway approvals"), Text(" works without it."))),
		Div(ID("reload-failed"), live(), Iff(f.reload != nil && f.reload.Error != "", f.failedReload)),
	}
}

// failedReload tells everyone that the config in force is out of date. Only the operator learns why, since that quotes the config.
func (f frame) failedReload() Node {
	why := ". The operator can see why."
	if f.caller.is(operator) {
		why = ":\n" + f.reload.Error
	}
	return P(ID("reload-error"), Class("notice bad"), Role("alert"),
		Text("The last reload failed ("), moment(f.reload.At), Text("), and the old config is still serving"), visible(why))
}

func icon(size string) Node { return Img(Src(asset("icon.svg")), Alt(""), Width(size), Height(size)) }

func problemView(problem *Error) view {
	title := http.StatusText(problem.Status)
	return view{"problem", title, Div(Class("empty"), H1(Text(title)), P(Text(problem.Message)))}
}

// loginView is the form, which leads to next, with why the last try failed if one did.
func loginView(next, problem string) view {
	return view{"login", "Log in", Form(Class("panel login"), Action("/login"), Method("post"),
		icon("44"),
		H1(Text("Log in to gateway")),
		If(problem != "", P(Class("notice bad"), Role("alert"), Text(problem))),
		P(Text("For a link that logs you in as yourself, send "), code("/console"), Text(" to the bot in a direct message ("), code("!console"), Text(" on Slack).")),
		P(Text("If you are the operator, run "), code("gateway console"), Text(" on the server, or enter the control token.")),
		Input(Type("hidden"), Name("next"), Value(next)),
		Label(Text("Control token "), Input(Type("password"), Name("token"), AutoComplete("current-password"), Required(), AutoFocus())),
		Button(Class("primary"), Text("Log in")),
		P(Class("hint"), Text("That is "), code("gateway.auth_token"), Text(", or else the file "), code("token"), Text(" in the state folder.")),
	)}
}

// confirmLoginView is the page of a person's link. It names them, in case someone else has sent their own.
func confirmLoginView(who approval.Person, channel, link string) view {
	return view{"login", "Log in", Form(Class("panel login"), Action("/login"), Method("post"),
		icon("44"),
		H1(Text("Log in to gateway")),
		P(Text("This link is for "), Strong(visible(who.String())), Text(", on "+channel+". What you decide here is recorded under that name.")),
		Input(Type("hidden"), Name("code"), Value(link)),
		Button(Class("primary"), AutoFocus(), Text("Log in as "+who.Called())),
	)}
}
