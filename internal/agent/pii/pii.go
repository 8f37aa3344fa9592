// Package pii takes secrets and personal data out of text bound for a model.
//
// Start at [Redact]. It goes by shape alone, in one pass, so it finds no names
// or street addresses. The gateway's own secrets are masked by value, in
// package secret.
package pii

import "strings"

const (
	secretMark = "[REDACTED]"
	ssnMark    = "[REDACTED-SSN]"
	cardMark   = "[REDACTED-CC]"
	emailMark  = "[REDACTED-EMAIL]"
)

// MarkIn returns a mark that text has in place of something redacted, or "".
func MarkIn(text string) string {
	for _, mark := range []string{secretMark, ssnMark, cardMark, emailMark} {
		if strings.Contains(text, mark) {
			return mark
		}
	}
	return ""
}

// A find is a span of text and what replaces it. The zero value is no find.
type find struct {
	start, end int
	mark       string
}

// editor replaces spans of a text from left to right, and copies nothing until the first.
type editor struct {
	text string
	done int // text[:done] is in out
	out  strings.Builder
}

func (e *editor) replace(f find) {
	if e.done == 0 {
		e.out.Grow(len(e.text))
	}
	e.out.WriteString(e.text[e.done:max(e.done, f.start)])
	e.out.WriteString(f.mark)
	e.done = f.end
}

func (e *editor) result() string {
	if e.done == 0 {
		return e.text
	}
	e.out.WriteString(e.text[e.done:])
	return e.out.String()
}

// Redact replaces the values of keys such as password, sk- keys, US social
// security numbers, card numbers and email addresses with marks.
func Redact(text string) string {
	e := editor{text: text}
	for i := 0; i < len(text); i++ {
		var f find
		switch c := text[i]; {
		case c > '@':
			continue
		case c == '=' || c == ':':
			f = assignedSecret(text, i)
		case c == '-':
			f = nakedKey(text, i)
		case c == '@':
			f = email(text, i)
		case isDigit(c) && (i == 0 || !isAlnum(text[i-1])):
			f = number(text, i)
		}
		if f.mark != "" {
			e.replace(f)
			i = f.end - 1
		}
	}
	return e.result()
}

// email finds the address around the @ at text[at].
func email(text string, at int) find {
	start := at
	for start > 0 && (isAlnum(text[start-1]) || strings.IndexByte("._%+-", text[start-1]) >= 0) {
		start--
	}
	rest := text[at+1:]
	domain := strings.TrimRight(rest[:span(rest, func(c byte) bool { return isAlnum(c) || c == '.' || c == '-' })], ".-")
	dot := strings.LastIndexByte(domain, '.')
	if start == at || dot < 1 || text[start:at] == "git" { // git@host is a remote
		return find{}
	}
	top := domain[dot+1:]
	switch top {
	case "service", "socket", "timer", "slice", "png", "jpg": // getty@tty1.service, logo@2x.png
		return find{}
	}
	if span(top, isLetter) < 2 { // left-pad@1.3.0
		return find{}
	}
	return find{start, at + 1 + len(domain), emailMark}
}

// span counts the leading bytes of text that are in a class.
func span(text string, in func(byte) bool) int {
	n := 0
	for n < len(text) && in(text[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isAlnum(c byte) bool  { return isDigit(c) || isLetter(c) }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }
