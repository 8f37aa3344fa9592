package web

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"gateway/approval"
	"gateway/channels"
	"gateway/channels/console"
)

// maxShownOutput is how much of a command's output the chat shows. The request's own page has the rest.
const maxShownOutput = 2000

type chatMessage struct {
	console.Entry
	id      int64
	created time.Time

	request *approval.Request  // of a card, while the store has it
	work    []approval.Request // of a status message: its turn's newest requests
	earlier int                // and how many came before those
}

// chatPage is the end of the chat, or a page before that.
type chatPage struct {
	messages []chatMessage
	older    int64 // the message before which it goes on, or zero
	shell    bool
	working  bool
}

func chatView(page chatPage) view {
	say := func(text string, children ...Node) Node {
		return Button(Type("button"), Data("say", text), Group(children))
	}
	return view{"chat", "Chat", Group{
		H1(Class("unseen"), Text("Chat")),
		Section(ID("messages"), Role("log"), Aria("label", "Messages"), live(),
			If(page.older != 0, more("older", address("/chat?before=%s", strconv.FormatInt(page.older, 10)), "Earlier messages")),
			Map(page.messages, chatMessage.html),
			If(len(page.messages) == 0, Div(Class("empty"), ID("welcome"), firstSteps(page.shell))),
		),
		jsonForm("/chat", ID("composer"),
			say("/new", ID("new"), Title("Start a new conversation"), Text("New")),
			Textarea(Name("text"), Rows("1"), Placeholder("Ask, or /run"), Aria("label", "Message"),
				AutoCapitalize("off"), AutoCorrect("off"), SpellCheck("false"), Required(), AutoFocus()),
			Span(ID("working"), live(), If(page.working, say("/stop", ID("stop"), Class("danger"), Text("Stop")))),
			Button(Class("primary"), Text("Send")),
		),
	}}
}

// startsAfresh reports whether m begins a new conversation.
func (m chatMessage) startsAfresh() bool { return m.Typed == "/new" && !m.Unsent }

func (m chatMessage) html() Node {
	id, class := strconv.FormatInt(m.id, 10), "message"
	var content Node
	switch {
	case m.startsAfresh():
		class, content = "divider", Group{Text("New conversation · "), moment(m.created)}
	case m.Typed != "":
		class += " mine"
		content = Group{
			Div(Class("text"), Text(m.Typed)),
			hint(If(m.Unsent, Text("Not delivered. Send it again. ")), moment(m.created)),
		}
	case m.Card != nil:
		class, content = "message wide", m.card()
	case len(m.work) > 0 && !slices.ContainsFunc(m.work, needsNotice):
		class, content = "message wide", m.workLog()
	case m.File != "":
		content = A(Class("button"), Href(address("/chat/files/%s?name=%s", id, m.File)), Attr("download"), visible("Save "+m.File))
	default:
		content = Div(Class("text"), Raw(m.HTML)) // the adapter has escaped all text in it
	}
	return Div(Class(class), ID("message-"+id), content)
}

// needsNotice reports whether the status message says more about r than the chat's cards do.
func needsNotice(r approval.Request) bool { return r.State == approval.Pending && r.NeedsNotice() }

func (m chatMessage) card() Node {
	card := cardView{Card: *m.Card, action: address("/chat/press/%s", m.Card.RequestID)}
	if m.request != nil {
		card = cardOf(m.request, card.action)
	}
	if card.deadline.IsZero() { // a task's Stop is beside Send
		return card.folded()
	}
	return card.html()
}

// workLog shows each of a turn's calls with its output. One that waits has its card.
func (m chatMessage) workLog() Node {
	var rows Group
	if m.earlier > 0 {
		rows = append(rows, hint(Textf("%d earlier, which the audit log has", m.earlier)))
	}
	for _, r := range m.work {
		if r.State != approval.Pending {
			rows = append(rows, m.workRow(&r))
		}
	}
	return If(len(rows) > 0, Div(Class("panel rows work"), Role("group"), Aria("label", "Work log"), rows))
}

func (m chatMessage) workRow(r *approval.Request) Node {
	card, took := cardOf(r, ""), ""
	var detail Group
	if card.headline() != card.Command {
		detail = append(detail, card.command())
	}
	switch {
	case r.Result != nil:
		took = r.Result.Took.Round(time.Millisecond).String()
		whole := strings.TrimRight(r.Result.Output, "\n")
		shown := channels.Cut(whole, maxShownOutput)
		if shown != "" && (!card.Diff || r.Result.ExitCode != 0) {
			detail = append(detail, output(shown))
		}
		if shown != whole {
			detail = append(detail, hint(A(Href(address("/approve/%s", r.ID)), Text("More of its output"))))
		}
	case r.State == approval.Started:
		// While a command runs, the status message ends with its last lines.
		if i := strings.LastIndex(m.HTML, "<pre>"); i >= 0 {
			detail = append(detail, Div(Class("output"), Raw(m.HTML[i:])))
		}
	default:
		detail = append(detail, hint(visible(cmp.Or(r.Reason, r.Why))))
	}
	return Details(ID("work-"+r.ID), Attr("open"),
		Summary(outcome(r), Code(Class("headline"), Text(card.headline())), Span(Class("aside"), Text(took))),
		If(len(detail) > 0, Div(Class("detail"), detail)),
	)
}

func firstSteps(shell bool) Node {
	offer := func(text string) Node { return Button(Data("say", text), code(text)) }
	if !shell {
		return Group{
			H2(Text("Talk to your agent")),
			P(Text("The shell is off here. To run commands from this page, set "), code("channels.console.allow_shell: true"), Text(".")),
			P(offer("/help")),
		}
	}
	return Group{
		H2(Text("Run your first command")),
		P(Text("You get a card to approve, and then the real output. With a model key set, you can also ask in plain words.")),
		P(offer("/run uname -a"), Text(" "), offer("/help")),
	}
}
