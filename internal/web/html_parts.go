package web

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"gateway/channels"
)

// The pages are not templates: to execute one has the linker keep every exported method
// in the program, which makes it a sixth larger. Text and attribute nodes escape their
// content, and [address] does so for links.

// address fills a path of ours, such as "/approve/%s" or "/audit?kind=%s", with values that cannot leave their places.
func address(pattern string, values ...string) string {
	escaped := make([]any, len(values))
	for i, v := range values {
		escaped[i] = strings.ReplaceAll(url.QueryEscape(v), "+", "%20") // which holds in a path too
	}
	return fmt.Sprintf(pattern, escaped...)
}

// live marks an element whose children, each with an id, the script keeps current.
func live() Node { return Attr("data-live") }

// jsonForm is a form that the script posts as JSON.
func jsonForm(action string, children ...Node) Node {
	return Form(Action(action), Method("post"), Attr("data-json"), Group(children))
}

// visible is text from outside, with nothing hidden in it.
func visible(text string) Node { return Text(channels.Visible(text)) }

func code(text string) Node { return Code(Text(text)) }

func hint(children ...Node) Node { return P(Class("hint"), Group(children)) }

func pill(tone, label string) Node { return Span(Class("pill "+tone), Text(label)) }

// more leads on through a list.
func more(id, href, label string) Node { return A(Class("more"), ID(id), Href(href), Text(label)) }

func utc(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// moment is a time, which the script rewrites for the reader's zone.
func moment(t time.Time) Node {
	return Time(DateTime(t.UTC().Format(time.RFC3339)), Title(utc(t)), Text(utc(t)))
}

func fact(label string, value Node) Node { return Div(Dt(Text(label)), Dd(value)) }

func factList(fields []channels.Field) Node {
	return Dl(Class("facts"), Map(fields, func(f channels.Field) Node { return fact(f.Label, Text(f.Value)) }))
}

// row is a line of a list, which opens to show its detail.
func row(id string, state Node, headline string, aside Node, detail ...Node) Node {
	return Details(ID(id),
		Summary(state, Code(Class("headline"), Text(headline)), Span(Class("aside"), aside)),
		Div(Class("detail"), Group(detail)),
	)
}

// cardView is a card, with where its buttons lead.
type cardView struct {
	channels.Card
	action   string
	reasons  bool // a denial there can give one
	deadline time.Time
}

func (c cardView) html() Node {
	class, waiting := "card", slices.Contains(c.Buttons, channels.Deny)
	if waiting {
		class += " waiting"
	}
	if c.Dangerous {
		class += " unconfined"
	}
	return Article(Class(class), ID(c.RequestID), Aria("label", "Request "+c.RequestID),
		Header(
			H3(Text(c.Title)),
			If(!c.deadline.IsZero(), Span(Class("pill busy"), Role("timer"), Data("deadline", fmt.Sprint(c.deadline.UnixMilli())))),
		),
		If(len(c.Lead) > 0, factList(c.Lead)),
		c.command(),
		factList(c.Fields),
		If(c.Log != "", Pre(Class("command"), code(c.Log))),
		If(c.SmallPrint != "", hint(Text(c.SmallPrint))),
		If(c.Status != "" || waiting, Footer(If(c.Status != "", c.status()), Iff(len(c.Buttons) > 0, c.buttons))),
	)
}

func (c cardView) command() Node { return Pre(Class("command"), code(c.Command)) }

func (c cardView) status() Node { return P(Class("status"), Text(c.Status)) }

func (c cardView) buttons() Node {
	button := func(choice channels.Choice) Node {
		return Button(Name("decision"), Value(string(choice)), Text(choice.Label()),
			If(c.Tone(choice) == channels.Inviting, Class("primary")), If(c.Tone(choice) == channels.Alarming, Class("danger")))
	}
	approvals := slices.DeleteFunc(slices.Clone(c.Buttons), func(choice channels.Choice) bool { return choice == channels.Deny })
	return Group{
		jsonForm(c.action, Map(approvals, button)),
		// A form of its own, so that Enter in the reason can only deny.
		If(len(approvals) < len(c.Buttons), jsonForm(c.action, Class("deny"),
			If(c.reasons, Input(Name("reason"), MaxLength("1000"), Placeholder("Reason (optional)"), Aria("label", "Reason for denying"), AutoComplete("off"))),
			button(channels.Deny),
		)),
	}
}
