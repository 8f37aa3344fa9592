package telegram

import (
	"html"
	"slices"
	"strings"

	"gateway/channels"
)

// The most that a card shows of each part.
const (
	cardTitle   = 150
	cardCommand = 1400
	cardLabel   = 20
	cardValue   = 200
	cardStatus  = 300
	cardName    = 20
)

func cardMarkup(c *channels.Card) string {
	return drawCard(c.Shortened(func(c *channels.Card) bool { return drawCard(c).units <= maxText })).markup.String()
}

// sheet is a card being written, with the length of what a reader sees of it.
type sheet struct {
	markup strings.Builder
	units  int
}

func (s *sheet) add(markup, visible string) {
	s.markup.WriteString(markup)
	s.units += channels.Units(visible)
}

// text sets a text that has mentions as one piece of code. With a piece for each,
// a question could use up maxEntities, and any mention after it would ping.
func (s *sheet) text(before, text string, units int, after string) {
	text = channels.Cut(text, units)
	markup := html.EscapeString(text)
	if inertText(text) != markup {
		markup = code(text)
	}
	s.add(before+markup+after, text)
}

func (s *sheet) line() { s.add("\n", "\n") }

func (s *sheet) label(text string) {
	s.line()
	s.text("<b>", channels.Cut(text, cardLabel)+":", cardLabel+1, "</b>")
}

func (s *sheet) fields(list []channels.Field) {
	for _, f := range list {
		s.label(f.Label)
		s.text("", " "+f.Value, cardValue+1, "")
	}
}

// block never cuts, and leaves nothing for Telegram to alter.
func (s *sheet) block(text, language string) {
	if text = channels.Visible(text); text != "" {
		s.line()
		s.add(block(text, language), text)
	}
}

func drawCard(c *channels.Card) *sheet {
	s := &sheet{}
	s.text("<b>", c.Title, cardTitle, "</b>")
	s.fields(c.Lead)
	s.block(c.Command, c.Language())
	s.fields(c.Fields)
	s.block(c.Log, "")
	if len(c.Notify) > 0 {
		s.label(channels.NotifyLabel)
	}
	for _, m := range c.Notify {
		name := channels.Cut(strings.ReplaceAll(m.Name, "@", ""), cardName) // a name must not ping someone else
		s.add(" "+link(html.EscapeString(name), "tg://user?id="+m.ID), " "+name)
	}
	if c.Link != "" {
		s.line()
		s.add(link(channels.LinkLabel, c.Link), channels.LinkLabel)
	}
	if c.SmallPrint != "" {
		s.line()
		s.text("<i>", c.SmallPrint, cardStatus, "</i>")
	}
	if c.Status != "" {
		s.line()
		s.line()
		s.text("", c.Status, cardStatus, "")
	}
	return s
}

// styledButton has the style that the library's type lacks. An older app ignores it.
type styledButton struct {
	Text  string `json:"text"`
	Data  string `json:"callback_data"`
	Style string `json:"style,omitempty"`
}

type inlineKeyboard struct {
	Rows [][]styledButton `json:"inline_keyboard"`
}

var styles = map[channels.Tone]string{channels.Inviting: "success", channels.Alarming: "danger"}

// keyboard has two buttons to a row, which is what a phone shows in full.
func keyboard(c *channels.Card) (k inlineKeyboard) {
	for choices := range slices.Chunk(c.Buttons, 2) {
		var row []styledButton
		for _, choice := range choices {
			row = append(row, styledButton{choice.Label(), choice.Payload(c.RequestID), styles[c.Tone(choice)]})
		}
		k.Rows = append(k.Rows, row)
	}
	return k
}
