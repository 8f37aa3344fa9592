package email

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	netmail "net/mail"
	"slices"
	"strings"

	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-message/textproto"

	"gateway/channels"
)

// vet reads a mail's header, and says why the mail must not be answered, if so.
// The envelope then holds at most whom the mail claims to be from.
func (a *Adapter) vet(header io.Reader) (e envelope, refusal error) {
	raw := &io.LimitedReader{R: header, N: maxHeader}
	fields, err := textproto.ReadHeader(bufio.NewReader(raw))
	if err != nil || raw.N == 0 {
		return e, errors.New("its header is malformed or over 256 KiB")
	}
	var h mail.Header
	h.Header.Header = fields
	from, err := h.AddressList("From")
	if err != nil || len(from) != 1 || len(h.Values("From")) != 1 || !isPlainAddress(from[0].Address) {
		return e, fmt.Errorf("it is not from one plain address, but %q", h.Values("From"))
	}
	e.sender = channels.Sender{ID: strings.ToLower(from[0].Address), Name: oneLine(from[0].Name, 100)}
	local, _, _ := strings.Cut(e.sender.ID, "@")
	if strings.EqualFold(e.sender.ID, a.conn.Text("email_address")) {
		return e, errors.New("it is from the bot's own address")
	}
	if sign := automatic(h, local); sign != "" {
		return e, fmt.Errorf("it is automatic, by its %s", sign)
	}
	server, _ := findAuthserv(a.conn.Text("authserv_id"), cmp.Or(a.conn.Text("imap_server"), gmailIMAP)) // checkKeys has made sure
	results, err := readResults(h.Values("Authentication-Results"), server)
	if err == nil {
		err = results.checkDMARC(e.sender.ID)
	}
	if err == nil {
		err = checkMeantFor(a.conn.Text("email_address"), h, results.cameStraightFrom(e.sender.ID))
	}
	if err != nil {
		return e, err
	}
	e.readThread(h)
	return e, nil
}

// checkMeantFor returns nil if the sender meant the mail for the bot. Whoever has had
// a signed mail from them can send it on, and it passes DMARC again. They can
// also add headers, and alter those that are not signed.
func checkMeantFor(bot string, h mail.Header, cameStraight bool) error {
	namesBot := func(field string) bool {
		return !slices.ContainsFunc(h.Values(field), func(value string) bool {
			list, _ := mail.ParseAddressList(value) // what cannot be read names nobody
			return !slices.ContainsFunc(list, func(a *mail.Address) bool { return mailbox(a.Address) == mailbox(bot) })
		})
	}
	// A mail with no signature has passed DMARC by SPF, and so was not sent on.
	signatures := h.Values("DKIM-Signature")
	isProtected := func(field string) bool {
		return len(signatures) == 0 || h.Has(field) && !slices.ContainsFunc(signatures, func(s string) bool { return !covers(s, field) })
	}
	switch {
	case h.Has("Cc") && namesBot("Cc") && isProtected("Cc"):
	case !namesBot("To"):
		return errors.New("it was written to someone else; the bot's address must be in To")
	case !isProtected("To") && !cameStraight:
		return errors.New("it may have been written to someone else: its To is not signed, and SPF has not passed for its sender")
	}
	return nil
}

// covers reports whether a DKIM signature includes a header field.
func covers(signature, field string) bool {
	for tag := range strings.SplitSeq(strings.ToLower(strings.Join(strings.Fields(signature), "")), ";") {
		if signed, ok := strings.CutPrefix(tag, "h="); ok {
			return slices.Contains(strings.Split(signed, ":"), strings.ToLower(field))
		}
	}
	return false
}

// mailbox returns an address in lower case, and without its +tag.
func mailbox(address string) string {
	local, domain, _ := strings.Cut(strings.ToLower(address), "@")
	local, _, _ = strings.Cut(local, "+")
	return local + "@" + domain
}

// isPlainAddress admits ASCII alone, since other letters can fold to an admitted address.
func isPlainAddress(address string) bool {
	parsed, err := netmail.ParseAddress(address)
	return err == nil && parsed.Address == address && len(address) <= 254 && isGraphicASCII(address)
}

func isGraphicASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// automatic names the header that shows a mail to be from a program or a list (RFC 3834), or returns "".
func automatic(h mail.Header, localPart string) string {
	if slices.Contains([]string{"mailer-daemon", "postmaster", "noreply", "no-reply", "donotreply", "do-not-reply"}, localPart) {
		return "From"
	}
	for fields := h.Fields(); fields.Next(); {
		value := strings.ToLower(fields.Value())
		word := value
		if end := strings.IndexAny(value, "; ("); end >= 0 {
			word = value[:end]
		}
		var marked bool
		switch name := strings.ToLower(fields.Key()); name {
		case "auto-submitted":
			marked = word != "no"
		case "return-path":
			marked = strings.Trim(value, "<> ") == ""
		case "precedence":
			marked = slices.Contains([]string{"bulk", "list", "junk", "auto_reply"}, word)
		case "content-type":
			marked = word == "multipart/report"
		case "x-auto-response-suppress":
			marked = word == "all" || strings.Contains(value, "autoreply")
		case "x-autoreply", "x-autorespond", "x-failed-recipients":
			marked = true
		default:
			marked = strings.HasPrefix(name, "list-")
		}
		if marked {
			return fields.Key()
		}
	}
	return ""
}
