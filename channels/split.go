package channels

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// split cuts runs into messages that fit, dropping those that are only space.
// Markup's cost is known only once written, so each part is tried with as much
// text as could fit, then with less in proportion to the excess.
func (d *Dialect) split(runs []run) []Part {
	var parts []Part
	for len(runs) > 0 {
		for budget := d.Limit; ; {
			text, all := window(runs, budget)
			if !all {
				text = text[:breakPoint(text)]
			}
			first, whole, rest := cutRuns(runs, len(text))
			part, size := d.render(first)
			if size > d.Limit && utf8.RuneCountInString(text) > 1 {
				budget = Units(text) * d.Limit / size
				continue
			}
			if strings.TrimSpace(text) != "" {
				parts = append(parts, part)
			}
			if runs = runs[whole:]; rest != "" {
				runs[0].text = rest
			}
			break
		}
	}
	return parts
}

// window returns the text of runs if it has at most units units. Otherwise it
// returns what fits, at least one character, and the character after that.
func window(runs []run, units int) (text string, all bool) {
	var b strings.Builder
	for _, r := range runs {
		fits := head(r.text, units)
		if fits == "" && b.Len() == 0 {
			fits = firstRune(r.text)
		}
		b.WriteString(fits)
		if len(fits) < len(r.text) {
			b.WriteString(firstRune(r.text[len(fits):]))
			return b.String(), false
		}
		units -= Units(fits)
	}
	return b.String(), true
}

func firstRune(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return s[:size]
}

// breakPoint returns where to end a part, before the last character of text.
// Only the second half is searched, so every part makes real progress.
func breakPoint(text string) int {
	_, size := utf8.DecodeLastRuneInString(text)
	end := len(text) - size
	half := end / 2
	for _, boundary := range [...]string{"\n\n", "\n", " "} {
		if i := strings.LastIndex(text[half:end], boundary); i >= 0 {
			return half + i + len(boundary)
		}
	}
	for at := end; at > half; at -= size {
		var before rune
		before, size = utf8.DecodeLastRuneInString(text[:at])
		if after, _ := utf8.DecodeRuneInString(text[at:]); !joined(before, after) {
			return at
		}
	}
	return end
}

// joined reports whether two characters are drawn as one.
func joined(before, after rune) bool {
	const joiner, firstSkinTone, lastSkinTone = '\u200d', '\U0001f3fb', '\U0001f3ff'
	return before == joiner || after == joiner || unicode.IsMark(after) || firstSkinTone <= after && after <= lastSkinTone
}

// cutRuns returns the runs that hold the first n bytes of text, how many of
// them are whole, and what is left of the one that is not.
func cutRuns(runs []run, n int) (first []run, whole int, rest string) {
	for whole < len(runs) && len(runs[whole].text) <= n {
		n -= len(runs[whole].text)
		whole++
	}
	first = runs[:whole:whole]
	if n == 0 {
		return first, whole, ""
	}
	r := runs[whole]
	return append(first, run{r.text[:n], r.style}), whole, r.text[n:]
}
