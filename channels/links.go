package channels

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// settleLinks leaves as links only the addresses that d can write and that
// lead to the web or to mail; any other could ping someone or open an app.
// The rest follow their label as text. Bare addresses become links.
func (d *Dialect) settleLinks(runs []run) []run {
	out := make([]run, 0, len(runs))
	for len(runs) > 0 {
		n := span(runs, func(r run) string { return r.url })
		group, url := runs[:n], runs[0].url
		runs = runs[n:]
		switch {
		case url == "":
			for _, r := range group {
				out = d.appendWithBareLinks(out, r)
			}
		case d.canLink(url) && pieces(group) <= maxLabelPieces:
			out = append(out, group...)
		default:
			note := run{addressNote(group), style{quote: group[0].quote, cell: group[0].cell}}
			for _, r := range group {
				r.url = ""
				out = append(out, r)
			}
			if note.text != "" {
				out = append(out, note)
			}
		}
	}
	return out
}

// maxLabelPieces keeps a short text from growing into thousands of messages,
// as each line and style of a label repeats its address.
const maxLabelPieces = 8

func pieces(label []run) int { return len(label) + strings.Count(visibleText(label), "\n") }

func (d *Dialect) canLink(url string) bool {
	scheme, rest, _ := strings.Cut(url, ":")
	return d.Link != nil && (scheme == "https" || scheme == "http" || scheme == "mailto") &&
		strings.Trim(rest, "/") != "" && len(url) <= d.Limit/4 && !strings.ContainsFunc(url, endsAddress)
}

func endsAddress(r rune) bool {
	return r == ' ' || !unicode.IsPrint(r) || strings.ContainsRune("<>|\"`\\", r)
}

func (d *Dialect) appendWithBareLinks(out []run, r run) []run {
	if r.code || r.block || d.Link == nil || !strings.Contains(r.text, "://") {
		return append(out, r)
	}
	done := 0
	for _, found := range bareAddress().FindAllStringIndex(r.text, -1) {
		start, end := found[0], found[1]
		link := run{trimAddress(r.text[start:end]), r.style}
		if link.url = link.text; !d.canLink(link.url) {
			continue
		}
		if start > done {
			out = append(out, run{r.text[done:start], r.style})
		}
		out = append(out, link)
		done = start + len(link.text)
	}
	if done < len(r.text) {
		out = append(out, run{r.text[done:], r.style})
	}
	return out
}

// bareAddress finds web addresses in text. Each stops where endsAddress would stop it.
var bareAddress = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`https?://[^\pZ\pC<>|"\x60\\]*`)
})

// trimAddress takes off the punctuation that belongs to the sentence.
func trimAddress(url string) string {
	punctuation := ".,:;!?'*]"
	if !strings.Contains(url, "(") {
		punctuation += ")"
	}
	return strings.TrimRight(url, punctuation)
}

// addressNote returns what must follow a link's label where the address would otherwise be lost.
func addressNote(link []run) string {
	if url := link[0].url; url != "" && url != visibleText(link) {
		return " (" + url + ")"
	}
	return ""
}
