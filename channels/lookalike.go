package channels

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Lookalike finds a character that an app or a keyboard has probably put in place of shell syntax, and says
// in Markdown what a shell expects there. What stands between straight quotes is taken as meant.
func Lookalike(command string) (r rune, plain string, found bool) {
	var (
		shell   quoting
		wordEnd int  // of the word that was last looked at
		isText  bool // whether that one is foreign
	)
	for i, c := range command {
		quoted := shell.read(command, i)
		if len(shell.open) == 0 {
			r, plain, found = 0, "", false
		}
		expected, alsoText := replaced(c)
		if expected == "" {
			continue
		}
		if i >= wordEnd {
			if wordEnd = i + strings.IndexAny(command[i:], blanks); wordEnd < i {
				wordEnd = len(command)
			}
			isText = isForeign(command[strings.LastIndexAny(command[:i], blanks)+1 : wordEnd])
		}
		switch {
		case alsoText && isText:
		case !quoted:
			return c, expected, true
		case !found: // it counts if the quote is never closed, as in "a”
			r, plain, found = c, expected, true
		}
	}
	return r, plain, found
}

const blanks = " \t\n"

// substitutes gives what was typed, by the characters that Telegram Desktop, Word, Apple's smart
// punctuation and East Asian input methods make of it.
var substitutes = []struct {
	shown, typed string
	alsoText     bool // it is also usual in the file names of languages with another script
}{
	{"»", ">>", false}, {"«", "<<", false}, {"›", ">", false}, {"‹", "<", false}, {"…", "...", false},
	{"→⟶➔➝\uf0e0", "->", false}, {"←⟵\uf0df", "<-", false}, // Word's arrows are Wingdings, in the private area
	{"⇒⟹\uf0e8", "=>", false}, {"⇐⟸\uf0e7", "<=", false}, {"↔⟷", "<->", false}, {"⇔⟺\uf0f3", "<=>", false},
	{"≥", ">=", false}, {"≤", "<=", false}, {"≠", "!=", false},
	{"×∗", "*", false}, {"⁄∕", "/", false}, {"¦∣", "|", false}, {"˜∼", "~", false}, {"ˆ", "^", false},
	{"½", "1/2", false}, {"¼", "1/4", false}, {"¾", "3/4", false},
	{"©", "(c)", false}, {"®", "(r)", false}, {"™", "(tm)", false}, {"￥", "$", false},
	{"。", ".", true}, {"、", "\\", true}, {"【", "[", true}, {"】", "]", true}, {"《", "<", true}, {"》", ">", true},
}

// replaced returns what a shell expects in place of r, or "" if r stands for nothing else.
func replaced(r rune) (expected string, alsoText bool) {
	const fullWidthShift = '！' - '!'
	switch {
	case r < utf8.RuneSelf:
		return "", false
	case strings.ContainsRune("“”„‟‘’‚‛′″´", r):
		return "a straight quote instead of a curly one", false
	case strings.ContainsRune("‐‑‒–—―−", r):
		return "`-` or `--` instead of a long dash", false
	case unicode.IsSpace(r):
		return "an ordinary space or line break", false
	case unicode.Is(unicode.Cf, r) && r != '\u202d' && r != '\u202e': // no app puts in an override, and cards spell those out
		// Persian, Indic scripts and emoji are spelt with joiners.
		return "nothing instead of an invisible character", r == '\u200c' || r == '\u200d'
	case '！' <= r && r <= '～':
		narrow := string(r - fullWidthShift)
		return Span(narrow), !strings.ContainsAny(narrow, "<>|;&$*'\"`")
	}
	for _, s := range substitutes {
		if strings.ContainsRune(s.shown, r) {
			return Span(s.typed), s.alsoText
		}
	}
	return "", false
}

// isForeign reports whether word reads as text in a script other than Latin, or as emoji.
func isForeign(word string) bool {
	return strings.Count(word, "《") == strings.Count(word, "》") && // a title has both, and a redirection one
		strings.ContainsFunc(word, func(r rune) bool {
			return unicode.IsLetter(r) && !unicode.Is(unicode.Latin, r) || unicode.Is(unicode.So, r)
		})
}

// quoting follows a shell's quotes. A parser would not do, since the text may be broken by the very character sought.
type quoting struct {
	open    []byte // what closes each quote, and each command inside one
	escaped bool
	inert   int // quotes before this index are in a comment; -1 on the last line
}

// read takes in the character at i, and reports whether it is quoted text.
func (q *quoting) read(text string, i int) (quoted bool) {
	var closer byte
	if len(q.open) > 0 {
		closer = q.open[len(q.open)-1]
	}
	quoted = closer == '\'' || closer == '"'
	switch c := text[i]; {
	case q.escaped || i < q.inert:
		q.escaped = false
	case closer != 0 && c == closer:
		q.open = q.open[:len(q.open)-1]
	case closer == '\'':
	case c == '\\':
		q.escaped = true
	case closer != 0 && c == '(' && (!quoted || text[i-1] == '$'):
		q.open = append(q.open, ')')
	case quoted && c == '`', !quoted && (c == '\'' || c == '"'):
		q.open = append(q.open, c)
	case !quoted && c == '#' && q.inert >= 0 && (i == 0 || strings.IndexByte(blanks, text[i-1]) >= 0):
		// On the last line it may start a named command's argument, so quotes go on counting.
		if q.inert = strings.IndexByte(text[i:], '\n'); q.inert >= 0 {
			q.inert += i
		}
	}
	return quoted
}
