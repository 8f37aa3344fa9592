package email

import (
	"bufio"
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
	local, domain, _ := strings.Cut(e.sender.ID, "@")
	if strings.EqualFold(e.sender.ID, a.conn.EmailAddress) {
		return e, errors.New("it is from the bot's own address")
	}
	if sign := automatic(h, local); sign != "" {
		return e, fmt.Errorf("it is automatic, by its %s", sign)
	}
	if err := checkDMARC(h.Get("Authentication-Results"), a.conn.AuthservID, domain); err != nil {
		return e, err
	}
	if !addressedTo(h, a.conn.EmailAddress) {
		return e, errors.New("it was written to someone else; the bot's address must be in To")
	}
	e.readThread(h)
	return e, nil
}

// addressedTo reports whether the sender meant the mail for the bot. Whoever has
// had a signed mail from them can send it on unchanged, and it passes DMARC
// again. They can also add headers, but not alter those that are signed.
func addressedTo(h mail.Header, bot string) bool {
	lacksBot := func(header string) bool {
		list, _ := mail.ParseAddressList(header) // what cannot be read names nobody
		return !slices.ContainsFunc(list, func(a *mail.Address) bool { return mailbox(a.Address) == mailbox(bot) })
	}
	omitsCc := func(signature string) bool {
		for tag := range strings.SplitSeq(strings.ToLower(strings.Join(strings.Fields(signature), "")), ";") {
			if signed, ok := strings.CutPrefix(tag, "h="); ok {
				return !slices.Contains(strings.Split(signed, ":"), "cc")
			}
		}
		return true
	}
	return !slices.ContainsFunc(h.Values("To"), lacksBot) ||
		h.Has("Cc") && !slices.ContainsFunc(h.Values("Cc"), lacksBot) && !slices.ContainsFunc(h.Values("DKIM-Signature"), omitsCc)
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

// checkDMARC returns nil if results, an Authentication-Results header (RFC 8601),
// is by authserv and holds one DMARC verdict: a pass for domain.
func checkDMARC(results, authserv, domain string) error {
	clauses, ok := splitResults(strings.ToLower(results))
	switch {
	case results == "":
		return errors.New("it has no Authentication-Results header, so its sender is unproven")
	case !ok || len(clauses[0]) == 0:
		return errors.New("its top Authentication-Results header is malformed")
	case clauses[0][0] != strings.ToLower(authserv):
		return fmt.Errorf("its top Authentication-Results header is by %q, and authserv_id is %q", clauses[0][0], authserv)
	}
	verdicts := slices.DeleteFunc(clauses[1:], func(words []string) bool { return len(words) == 0 || !strings.HasPrefix(words[0], "dmarc=") })
	switch {
	case len(verdicts) == 0:
		return fmt.Errorf("it has no DMARC verdict; %s must publish a DMARC record", domain)
	case len(verdicts) > 1:
		return errors.New("it has more than one DMARC verdict")
	case verdicts[0][0] != "dmarc=pass":
		return fmt.Errorf("its verdict is %s", verdicts[0][0])
	case !slices.Contains(verdicts[0], "header.from="+domain):
		return fmt.Errorf("its DMARC pass is not for %s", domain)
	}
	return nil
}

// splitResults returns the words of each clause, without comments. The server
// repeats the sender's own words in comments and quotes, so nothing in either
// may start a clause, and a quoted bracket that could end a comment is refused.
func splitResults(header string) (clauses [][]string, ok bool) {
	var clause strings.Builder
	depth, quoted, escaped := 0, false, false
	for _, r := range header + ";" {
		switch {
		case escaped:
			escaped = false
		case r == '\\':
			escaped = true
		case r == '"':
			quoted = !quoted
		case quoted && depth > 0 && (r == '(' || r == ')'), !quoted && depth == 0 && r == ')':
			return nil, false
		case !quoted && r == '(':
			depth++
		case !quoted && r == ')':
			depth--
			clause.WriteByte(' ')
		case depth > 0:
		case quoted && (r == ';' || r == '=' || r <= ' ' || r > '~'):
			clause.WriteByte('?')
		case r == ';':
			clauses = append(clauses, strings.Fields(clause.String()))
			clause.Reset()
		default:
			clause.WriteRune(r)
		}
	}
	return clauses, depth == 0 && !quoted && clause.Len() == 0 && len(clauses) > 0
}
