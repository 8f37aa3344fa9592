package web

import (
	"slices"
	"time"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"gateway/config"
	"gateway/internal/store"
)

// usageView shows a card for each day. list is in the order of [store.Reader.UsageSince].
func usageView(list []store.Usage, cfg *config.Config) view {
	var days Group
	for len(list) > 0 {
		n := slices.IndexFunc(list, func(u store.Usage) bool { return u.Day != list[0].Day })
		if n < 0 {
			n = len(list)
		}
		days, list = append(days, usageCard(list[:n], cfg)), list[n:]
	}
	return view{"usage", "Usage", Group{
		H1(Text("Usage")),
		Section(ID("usage"), Class("stack"), live(), days,
			If(len(days) == 0, empty("no-usage", "No tokens used",
				Text("Each call to a model is counted here, by UTC day."))),
		),
	}}
}

func usageCard(day []store.Usage, cfg *config.Config) Node {
	total, byAgent := 0, map[string]int{}
	for _, u := range day {
		total += u.Total()
		byAgent[u.Agent] += u.Total()
	}
	var budgets Group
	for _, a := range cfg.Agents {
		if a.Budget.Daily > 0 && day[0].Day == store.Day(time.Now()) {
			budgets = append(budgets, hint(visible(a.Key), Textf(" has used %d of its %d tokens.", byAgent[a.Key], a.Budget.Daily)))
		}
	}
	heading := func(label string) Node { return Th(Scope("col"), Text(label)) }
	return Article(Class("card"), ID("day-"+day[0].Day),
		Header(H2(Text(day[0].Day)), Span(Class("pill"), Textf("%d tokens", total))),
		budgets,
		Table(Class("figures"),
			THead(Tr(Map([]string{"Person", "Agent", "In", "Cached", "Out"}, heading))),
			TBody(Map(day, func(u store.Usage) Node {
				return Tr(Td(visible(u.Person+" on "+u.Channel)), Td(visible(u.Agent)), Td(Textf("%d", u.Input)), Td(Textf("%d", u.Cached)), Td(Textf("%d", u.Output)))
			})),
		),
	)
}
