package web

import (
	"strconv"
	"time"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"gateway/channels/console"
)

type chatMessage struct {
	console.Entry
	id      int64
	created time.Time
}

// chatView shows messages, and leads to those before older unless that is zero.
func chatView(messages []chatMessage, older int64, shell bool) view {
	return view{"chat", "Chat", Group{
		H1(Class("unseen"), Text("Chat")),
		Section(ID("messages"), Role("log"), Aria("label", "Messages"), live(),
			If(older != 0, more("older", address("/chat?before=%s", strconv.FormatInt(older, 10)), "Earlier messages")),
			Map(messages, chatMessage.html),
			If(len(messages) == 0, Div(Class("empty"), ID("welcome"), firstSteps(shell))),
		),
		jsonForm("/chat", ID("composer"),
			Textarea(Name("text"), Rows("1"), Placeholder("Ask, or /run a command"), Aria("label", "Message"),
				AutoCapitalize("off"), AutoCorrect("off"), SpellCheck("false"), Required(), AutoFocus()),
			Button(Class("primary"), Text("Send")),
		),
	}}
}

func (m chatMessage) html() Node {
	id, class := strconv.FormatInt(m.id, 10), "message"
	var content Node
	switch {
	case m.Typed != "":
		class += " mine"
		content = Group{Div(Class("text"), Text(m.Typed)), If(m.Unsent, hint(Text("Not delivered. Send it again.")))}
	case m.Card != nil:
		content = cardView{Card: *m.Card, action: address("/chat/press/%s", m.Card.RequestID)}.html()
	case m.File != "":
		content = A(Class("button"), Href(address("/chat/files/%s?name=%s", id, m.File)), Attr("download"), visible("Save "+m.File))
	default:
		content = Div(Class("text"), Raw(m.HTML)) // the adapter has escaped all text in it
	}
	return Div(Class(class), ID("message-"+id), Title(utc(m.created)), content)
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
