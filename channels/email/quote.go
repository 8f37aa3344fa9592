package email

import (
	"regexp"
	"slices"
	"strings"
)

// body is a mail's text, told apart from what it quotes or forwards.
type body struct {
	text, quote string
	interleaved bool // some of the text comes after a quote
	forwarded   bool
}

// isCommand reports whether text starts like /run, and not like a path.
func isCommand(text string) bool {
	if !strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "!") {
		return false
	}
	rest := strings.TrimLeft(strings.ToLower(text[1:]), "abcdefghijklmnopqrstuvwxyz0123456789_-")
	return len(rest) < len(text)-1 && (rest == "" || rest[0] <= ' ')
}

// splitQuote parts what the sender wrote from what they quote, and drops their
// signature. A command ends at its first blank line, or "Regards" would be run.
// Code fences are left as they are.
func splitQuote(text string) (b body) {
	lines := strings.Split(strings.ReplaceAll(text, "\u00a0", " "), "\n")
	var own, quoted []string
	var fenced, quoting, signed bool
	for i, line := range lines {
		trimmed := strings.TrimSpace(line)
		if !fenced && startsOriginal(lines[i:]) {
			b.forwarded = strings.Contains(strings.ToLower(trimmed), "forwarded")
			quoted = append(quoted, lines[i:]...)
			break
		}
		// Right under the sender's words, > is a shell's redirection.
		if !fenced && strings.HasPrefix(line, ">") && (quoting || i == 0 || isBlank(lines[i-1]) || attribution(lines[:i]) > 0) {
			if !quoting && !signed {
				own = trimBlank(own)
				start := len(own) - attribution(own)
				quoted, own = append(quoted, own[start:]...), own[:start]
			}
			quoted, quoting = append(quoted, strings.TrimPrefix(line[1:], " ")), true
			continue
		}
		quoting = false
		endsCommand := trimmed == "" && len(own) > 0 && isCommand(own[0])
		if signed = signed || !fenced && (endsCommand || startsSignature(line)); signed || trimmed == "" && len(own) == 0 {
			continue
		}
		if len(own) == 0 {
			line = strings.TrimLeft(line, " \t")
		}
		fenced = fenced != (strings.Count(line, "```")%2 == 1)
		b.interleaved = b.interleaved || trimmed != "" && len(quoted) > 0
		own = append(own, line)
	}
	b.text, b.quote = strings.TrimSpace(strings.Join(own, "\n")), strings.TrimSpace(strings.Join(quoted, "\n"))
	return b
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

func trimBlank(lines []string) []string {
	for len(lines) > 0 && isBlank(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	return lines
}

// attribution counts the last lines that are like "On 2 Jan 2027, Ada <ada@example.com> wrote:",
// in any language. Gmail breaks a long one in two.
func attribution(lines []string) int {
	if len(lines) == 0 || !strings.HasSuffix(strings.TrimSpace(lines[len(lines)-1]), ":") {
		return 0
	}
	for n := 1; n <= min(2, len(lines)); n++ {
		text := strings.TrimSpace(strings.Join(lines[len(lines)-n:], " "))
		hasTime := strings.Count(text, ":") > 1 && strings.ContainsAny(text, "0123456789")
		if hasTime && (strings.Contains(text, "@") || strings.HasSuffix(text, "wrote:")) {
			return n
		}
	}
	return 0
}

// startsOriginal reports whether lines are an earlier mail, unmarked, as Outlook quotes and most programs forward.
func startsOriginal(lines []string) bool {
	first := strings.TrimSpace(lines[0])
	switch strings.ToLower(strings.Trim(first, "->: ")) {
	case "original message", "forwarded message", "begin forwarded message":
		return true
	}
	if strings.HasPrefix(first, "__________") {
		lines = lines[1:]
	}
	if len(lines) < 3 {
		return false
	}
	return hasLabel(lines[0], fromLabels...) &&
		hasLabel(lines[1], "Sent", "Date", "Gesendet", "Datum", "Envoyé", "Enviado", "Enviado el", "Inviato", "Verzonden", "Skickat", "Sendt")
}

func hasLabel(line string, labels ...string) bool {
	label, _, ok := strings.Cut(line, ":")
	return ok && slices.Contains(labels, strings.Trim(label, "* "))
}

func startsSignature(line string) bool {
	trimmed := strings.TrimSpace(line)
	return trimmed == "--" || strings.HasPrefix(trimmed, "Get Outlook for ") ||
		slices.Contains([]string{"Sent from my iPhone", "Sent from my iPad"}, trimmed)
}

// quotedAuthor returns the sender named at the top of a quote, in a From line or an attribution, or "".
func quotedAuthor(quote string) string {
	const top = 5
	lines := strings.SplitN(quote, "\n", top+1)
	for i, line := range lines[:min(len(lines), top)] {
		if n := attribution(lines[:i+1]); n == i+1 {
			return mailAddress.FindString(strings.Join(lines[:n], " "))
		}
		if hasLabel(line, fromLabels...) {
			_, author, _ := strings.Cut(line, ":")
			return strings.Trim(author, "* ")
		}
	}
	return ""
}

var mailAddress = regexp.MustCompile(`[^\s<>]+@[^\s<>]+`)

var fromLabels = []string{"From", "Von", "De", "Da", "Van", "Från", "Fra"}
