package web

import (
	"cmp"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"
)

// schedulesView lists schedules. whole is for the operator, who can also look up what they ran.
func schedulesView(list []shownSchedule, whole bool) view {
	none := Group{
		Text("A schedule sends a prompt or runs a command at set times. Add one to the config, under "), code("schedules"), Text("."),
	}
	if !whole {
		none = Group{Text("A channel's schedules are shown to its owner.")}
	}
	return view{"schedules", "Schedules", Group{
		H1(Text("Schedules")),
		Section(ID("schedules"), Class("stack"), live(),
			Map(list, func(s shownSchedule) Node { return scheduleCard(s, whole) }),
			If(len(list) == 0, empty("no-schedules", "No schedules", none)),
		),
	}}
}

func scheduleCard(s shownSchedule, audited bool) Node {
	kind, next := "prompt", Text("never")
	if s.Command != "" {
		kind = "command"
	}
	if !s.due.IsZero() {
		next = moment(s.due)
	}
	return Article(Class("card"), ID("schedule-"+s.Name),
		Header(H2(visible(s.Name)), pill("", kind)),
		Pre(Class(kind), Code(visible(cmp.Or(s.Command, s.Prompt)))),
		Dl(Class("facts"),
			fact("When", code(s.Cron)),
			fact("Next", next),
			fact("Channel", Text(s.Channel)),
			fact("Chat", visible(s.Chat)),
		),
		If(audited, Footer(A(Href(address("/audit?q=%s", "schedule:"+s.Name)), Text("What it has run")))),
	)
}
