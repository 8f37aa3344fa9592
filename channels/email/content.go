package email

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/emersion/go-message"
	_ "github.com/emersion/go-message/charset" // decodes more than UTF-8
	"github.com/emersion/go-message/mail"

	"gateway/channels"
)

const (
	maxText  = 1 << 20
	maxParts = 200
	maxDepth = 10
)

// content is what a mail's parts hold.
type content struct {
	plain, html string
	attachments []channels.Attachment
	unread      []string
}

// body prefers plain text, except where that has lost a table or a link, and for a command: Gmail
// and Outlook break the long lines of their plain text, which would make two commands of one.
func (c content) body() body {
	text := c.plain
	if strings.TrimSpace(text) == "" {
		text = htmlText(c.html, true)
	}
	b := splitQuote(text)
	if isCommand(b.text) {
		// Any links in it are the mail program's doing.
		if unbroken := splitQuote(htmlText(c.html, false)); isCommand(unbroken.text) {
			return unbroken
		}
	} else if plainLosesContent(c.plain, c.html) {
		// What the plain text quotes must not become the sender's own words, nor may a command appear.
		if full := splitQuote(htmlText(c.html, true)); !isCommand(full.text) && (b.quote == "" || full.quote != "") {
			return full
		}
	}
	return b
}

// eachPart visits the parts that hold no others, numbered from 1. A part in an
// unknown charset or encoding is passed on as it is.
func eachPart(raw io.Reader, visit func(index int, part *message.Entity) error) error {
	root, err := message.Read(raw)
	if root == nil {
		return err
	}
	index := 0
	return root.Walk(func(path []int, part *message.Entity, _ error) error {
		if index++; index > maxParts || len(path) > maxDepth {
			return fmt.Errorf("it has over %d parts, or nests them over %d deep", maxParts, maxDepth)
		}
		if kind, _, _ := part.Header.ContentType(); strings.HasPrefix(kind, "multipart/") {
			return nil
		}
		return visit(index, part)
	})
}

// readContent keeps the text and lists the attachments. Damage costs only the parts from there on.
func readContent(raw io.Reader, at position) (c content, err error) {
	room := int64(maxText)
	err = eachPart(raw, func(index int, part *message.Entity) error {
		kind, params, _ := part.Header.ContentType()
		disposition, _, _ := part.Header.ContentDisposition()
		name, _ := (&mail.AttachmentHeader{Header: part.Header}).Filename()
		if isText := kind == "text/plain" || kind == "text/html"; !isText || name != "" || disposition == "attachment" {
			size, _ := io.Copy(io.Discard, part.Body) // Download reports any damage
			if !strings.HasSuffix(kind, "-signature") {
				c.attachments = append(c.attachments, channels.Attachment{Name: name, MIME: kind, Size: size, Ref: fmt.Sprintf("%s/%d", at, index)})
			}
			return nil
		}
		data, err := io.ReadAll(io.LimitReader(part.Body, room))
		if room -= int64(len(data)); room == 0 {
			err = errors.New("its text is over 1 MiB")
		}
		if err != nil { // half a command is not the command
			return err
		}
		text := strings.ToValidUTF8(strings.ReplaceAll(string(data), "\r\n", "\n"), "\uFFFD")
		if strings.EqualFold(params["format"], "flowed") {
			text = unflow(text, strings.EqualFold(params["delsp"], "yes"))
		}
		if kind == "text/html" {
			c.html += text
		} else {
			c.plain += text + "\n"
		}
		return nil
	})
	if err != nil && cmp.Or(c.plain, c.html) != "" {
		c.unread, err = []string{"the end of that mail, which is damaged or too large"}, nil
	}
	return c, err
}

// readPart returns the decoded part that readContent gave that index.
func readPart(raw io.Reader, index int) (data []byte, err error) {
	found := errors.New("found")
	err = eachPart(raw, func(i int, part *message.Entity) (err error) {
		if i != index {
			return nil
		}
		data, err = io.ReadAll(part.Body)
		return cmp.Or(err, found)
	})
	if errors.Is(err, found) {
		return data, nil
	}
	return nil, cmp.Or(err, errGone)
}

// unflow joins the lines that format=flowed (RFC 3676) has broken.
func unflow(text string, deleteSpace bool) string {
	var b strings.Builder
	open := -1 // the quote depth of the line that goes on, if one does
	for line := range strings.SplitSeq(text, "\n") {
		rest := strings.TrimLeft(line, ">")
		depth := len(line) - len(rest)
		rest = strings.TrimPrefix(rest, " ")
		if depth != open {
			if open >= 0 {
				b.WriteByte('\n')
			}
			b.WriteString(strings.Repeat("> ", depth))
		}
		if open = depth; !strings.HasSuffix(rest, " ") || rest == "-- " {
			open, rest = -1, rest+"\n"
		} else if deleteSpace {
			rest = rest[:len(rest)-1]
		}
		b.WriteString(rest)
	}
	return b.String()
}
