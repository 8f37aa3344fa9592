package mailsim

import (
	"errors"
	"html"
	"io"

	"github.com/emersion/go-message/mail"

	"gateway/test/sim"
)

// writeText adds the text of m to a mail. A link or a table is whole only in the HTML beside the plain text.
func writeText(w *mail.Writer, m sim.Message) error {
	plain, rich := m.Text, "<p>"+html.EscapeString(m.Text)+"</p>"
	if m.Link != nil {
		plain += " " + m.Link.Label
		rich += `<a href="` + html.EscapeString(m.Link.URL) + `">` + html.EscapeString(m.Link.Label) + "</a>"
	}
	if m.Table != nil {
		rich += "<table>"
		for _, row := range m.Table {
			rich += "\n<tr>"
			for _, cell := range row { // as Outlook writes them
				plain, rich = plain+"\n"+cell, rich+"\n<td>\n<p>"+html.EscapeString(cell)+"</p>\n</td>"
			}
			rich += "</tr>"
		}
		rich += "</table>"
	}
	if m.Link == nil && m.Table == nil {
		return writePart(w.CreateSingleInline, "text/plain", plain)
	}
	both, err := w.CreateInline()
	if err != nil {
		return err
	}
	return errors.Join(writePart(both.CreatePart, "text/plain", plain), writePart(both.CreatePart, "text/html", rich), both.Close())
}

func writePart(create func(mail.InlineHeader) (io.WriteCloser, error), kind, text string) error {
	var header mail.InlineHeader
	header.SetContentType(kind, map[string]string{"charset": "utf-8"})
	part, err := create(header)
	if err != nil {
		return err
	}
	_, err = io.WriteString(part, text)
	return errors.Join(err, part.Close())
}
