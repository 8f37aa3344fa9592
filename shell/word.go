package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// escapedInQuotes are the characters that a backslash escapes within double quotes.
const escapedInQuotes = "$`\"\\"

// word is a shell word with its quoting removed.
type word struct {
	text    []byte
	bare    []byte // text with each quoted byte blanked out
	dynamic bool   // text holds a stand-in for something that bash works out
}

func readWord(w *syntax.Word) *word {
	var out word
	out.addParts(w.Parts, false)
	return &out
}

func (w *word) String() string { return string(w.text) }

// literal reports whether bash passes the word on as its text, unexpanded.
func (w *word) literal() bool {
	bare := string(w.bare)
	braces := strings.Contains(bare, "{") && (strings.Contains(bare, ",") || strings.Contains(bare, ".."))
	tilde := strings.HasPrefix(bare, "~") || strings.Contains(bare, "=~") || strings.Contains(bare, ":~")
	return !w.dynamic && !braces && !tilde && !strings.ContainsAny(bare, "*?[$`")
}

func (w *word) addParts(parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			w.addEscaped(part.Value, quoted)
		case *syntax.SglQuoted:
			w.dynamic = w.dynamic || part.Dollar
			if part.Dollar {
				w.addQuoted(decodeEscapes(part.Value))
			} else {
				w.addQuoted(part.Value)
			}
		case *syntax.DblQuoted:
			w.dynamic = w.dynamic || part.Dollar
			w.addParts(part.Parts, true)
		case *syntax.ParamExp:
			w.dynamic = true
			w.addQuoted("$")
			if part.Param != nil {
				w.addQuoted(part.Param.Value)
			}
		default:
			w.dynamic = true
			w.addQuoted("$_")
		}
	}
}

func (w *word) addQuoted(s string) {
	w.text = append(w.text, s...)
	w.bare = append(w.bare, make([]byte, len(s))...)
}

func (w *word) addEscaped(s string, quoted bool) {
	for i := 0; i < len(s); i++ {
		switch {
		case s[i] == '\\' && i+1 < len(s) && (!quoted || strings.Contains(escapedInQuotes, s[i+1:i+2])):
			i++
			w.addQuoted(s[i : i+1])
		case quoted:
			w.addQuoted(s[i : i+1])
		default:
			w.text, w.bare = append(w.text, s[i]), append(w.bare, s[i])
		}
	}
}

// decodeEscapes reads the inside of $'…', as far as Go's escapes agree with bash's.
func decodeEscapes(s string) string {
	if decoded, err := strconv.Unquote(`"` + s + `"`); err == nil {
		return decoded
	}
	return s
}
