package web

import (
	"slices"
	"strings"
	"time"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"gateway/approval"
	"gateway/channels"
)

// cardView is a card, with where its buttons lead.
type cardView struct {
	channels.Card
	action   string
	reasons  bool      // a denial there can give one
	deadline time.Time // zero unless it waits
	override bool      // the reader can approve only in the place of its approvers
	note     string    // why the reader lacks a button
}

// cardOf draws a request as it now stands.
func cardOf(r *approval.Request, action string) cardView {
	card := cardView{Card: approval.Card(r), action: action}
	if r.State == approval.Pending {
		card.deadline = r.Deadline
		card.SmallPrint, _, _ = strings.Cut(card.SmallPrint, " · answer by ") // the countdown says that
	}
	return card
}

// cardFor draws a request with only the buttons that would work for the caller.
func cardFor(c caller, r *approval.Request) cardView {
	card := cardOf(r, address("/approve/%s/decide", r.ID))
	card.reasons, card.override = true, c.is(operator) && r.Guarded() && r.State == approval.Pending
	if !c.is(person) {
		return card
	}
	refusal := c.policy.MayDecide(r, c.who, true)
	if slices.ContainsFunc(r.Approvals, func(by approval.Person) bool { return by.Known() && by.ID == c.who.ID }) {
		refusal = approval.ErrCounted
	}
	switch {
	case c.policy.MayDecide(r, c.who, false) != nil:
		card.Buttons, refusal = nil, approval.ErrOwnRequest // they see it, so it is theirs
	case refusal != nil:
		card.Buttons = slices.DeleteFunc(card.Buttons, channels.Choice.Approves)
	}
	if refusal != nil && r.State == approval.Pending {
		card.note = refusal.Error()
	}
	return card
}

func (c cardView) html() Node {
	class := "card"
	if !c.deadline.IsZero() {
		class += " waiting"
	}
	if c.Dangerous {
		class += " unconfined"
	}
	return Article(Class(class), ID(c.RequestID), Aria("label", "Request "+c.RequestID),
		Header(
			H3(Text(c.Title)),
			If(!c.deadline.IsZero(), countdown(c.deadline)),
			If(slices.Contains(c.Buttons, channels.Stop), pill("busy", "task under way")),
		),
		c.body(),
		If(c.Status != "" || c.note != "" || len(c.Buttons) > 0, Footer(
			If(c.Status != "", c.status()), If(c.note != "", hint(Text(c.note))), c.buttons(),
		)),
	)
}

// folded is a settled card as one line, which opens to show the rest.
func (c cardView) folded() Node {
	return Details(Class("panel folded"), ID("settled-"+c.RequestID),
		Summary(c.status(), Code(Class("headline"), Text(c.headline()))),
		Div(Class("detail"), c.body()),
	)
}

func (c cardView) headline() string {
	text := c.Command
	if c.Diff {
		text, _, _ = strings.Cut(text, "\n")
	}
	return strings.ReplaceAll(channels.Cut(text, 200), "\n", " ↵ ")
}

func (c cardView) body() Node {
	return Group{
		If(len(c.Lead) > 0, Div(Class("lead"), factList(c.Lead))),
		c.command(),
		Div(Class("fields"), factList(c.Fields)),
		If(c.Log != "", Pre(Class("log"), code(c.Log))),
		If(c.SmallPrint != "", P(Class("small-print"), Text(c.SmallPrint))),
	}
}

func (c cardView) command() Node {
	if !c.Diff {
		return Pre(Class("command"), code(c.Command))
	}
	summary, diff, _ := strings.Cut(c.Command, "\n")
	lines := Group{Span(Class("file"), Text(summary+"\n"))}
	inHunk := false // before the first, a line that starts with - or + names the file
	for line := range strings.Lines(diff) {
		class := "same"
		switch {
		case strings.HasPrefix(line, "@@"):
			class, inHunk = "hunk", true
		case !inHunk && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")):
			class = "hunk"
		case line[0] == '+':
			class = "added"
		case line[0] == '-':
			class = "removed"
		}
		lines = append(lines, Span(Class(class), Text(line)))
	}
	return Pre(Class("command diff"), Code(lines))
}

// status shows in colour what chat shows with an emoji, for which a browser may have no font.
func (c cardView) status() Node {
	mark, words := cutMark(c.Status)
	return Span(Class("status "+markTones[mark]), Text(words))
}

var markTones = map[string]string{"✅": "marked good", "❌": "marked bad", "⌛": "marked warn", "🚫": "marked"}

// cutMark takes the emoji off the start of a request's status, if it has one.
func cutMark(status string) (mark, words string) {
	if mark, words, _ = strings.Cut(status, " "); markTones[mark] == "" {
		return "", status
	}
	return mark, words
}

func (c cardView) button(choice channels.Choice) Node {
	class := map[channels.Tone]string{channels.Inviting: "primary", channels.Alarming: "danger"}[c.Tone(choice)]
	if c.Dangerous && choice == channels.Approve {
		class = "alarming"
	}
	return Button(Name("decision"), Value(string(choice)), If(class != "", Class(class)), Text(choice.Label()))
}

func (c cardView) buttons() Node {
	others := slices.DeleteFunc(slices.Clone(c.Buttons), func(choice channels.Choice) bool { return choice == channels.Deny })
	return Group{
		If(len(others) > 0 && !c.override, jsonForm(c.action, Map(others, c.button))),
		If(c.override, c.overrideForm()),
		// A form of its own, so that Enter in the reason can only deny.
		If(len(others) < len(c.Buttons), jsonForm(c.action, Class("deny"),
			If(c.reasons, Input(Name("reason"), MaxLength("1000"), Placeholder("Reason (optional)"), Aria("label", "Reason for denying"), AutoComplete("off"))),
			c.button(channels.Deny),
		)),
	}
}

// overrideForm takes two presses, and says between them what the second does.
func (c cardView) overrideForm() Node {
	return Details(Class("override"), ID("override-"+c.RequestID),
		Summary(Class("button"), Text("Override…")),
		jsonForm(c.action, Class("notice warn"), Attr("data-override"),
			P(Text("This request needs its own approvers. You can approve it in their place, as the operator. "+
				"Its card and the audit log will say so.")),
			Button(Name("decision"), Value(string(channels.Approve)), Class("alarming"), Text("Override and approve")),
		),
	)
}
