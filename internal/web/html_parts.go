package web

import (
	"fmt"
	"net/url"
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

// countdown is a pill in which the script shows the time that is left.
func countdown(to time.Time) Node {
	return Span(Class("pill busy"), Role("timer"), Data("deadline", fmt.Sprint(to.UnixMilli())))
}

// empty stands in for a list that has nothing in it.
func empty(id, title string, text ...Node) Node {
	return Div(Class("empty"), ID(id), H2(Text(title)), P(text...))
}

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

// output is what a command printed.
func output(text string) Node {
	return Pre(Class("output"), TabIndex("0"), Aria("label", "Output"), Code(visible(text)))
}
