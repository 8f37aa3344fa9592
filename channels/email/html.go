package email

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// htmlText writes HTML as a plain-text mail would have it, with "> " before
// quoted lines. With links, each link's address follows its label, and " | " parts a row's cells.
func htmlText(source string, links bool) string {
	var w lineWriter
	var hidden bool
	var href string
	for tokens := html.NewTokenizer(strings.NewReader(source)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.Type == html.TextToken && !hidden {
			w.write(token.Data)
			if strings.TrimSpace(token.Data) == href {
				href = ""
			}
		}
		opens, step := token.Type != html.EndTagToken, -1
		if opens {
			step = 1
		}
		switch token.DataAtom {
		case atom.Style, atom.Script, atom.Title:
			hidden = opens
		case atom.Br:
			w.endLine()
		case atom.Blockquote:
			w.inCell = false
			w.startLine()
			if w.quotes == 0 {
				w.endLine()
			}
			w.quotes = max(0, w.quotes+step)
		case atom.Pre:
			w.startLine()
			w.pre = opens
		case atom.Tr, atom.Table:
			w.inCell = false
			w.startLine()
		case atom.Div, atom.P, atom.Li, atom.Hr, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
			w.startLine()
		case atom.Td, atom.Th:
			if opens && links {
				w.startCell()
			} else if !links {
				w.write(" ")
			}
		case atom.A:
			if !opens && links && href != "" {
				w.write(" (" + href + ")")
			}
			href = webAddress(token)
		}
	}
	return w.String()
}

// plainLosesContent reports whether a mail's HTML has a table, or a link whose address is not in its plain text.
func plainLosesContent(plain, source string) bool {
	const mostLinks = 100 // each is a search of the text
	links := 0
	for tokens := html.NewTokenizer(strings.NewReader(source)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.DataAtom == atom.Table {
			return true
		}
		if _, address, ok := strings.Cut(webAddress(token), "//"); ok && token.DataAtom == atom.A {
			if links++; links > mostLinks || !strings.Contains(plain, strings.TrimSuffix(address, "/")) {
				return true
			}
		}
	}
	return false
}

func webAddress(link html.Token) string {
	for _, attribute := range link.Attr {
		if attribute.Key == "href" && strings.HasPrefix(attribute.Val, "http") {
			return attribute.Val
		}
	}
	return ""
}

// lineWriter collapses white space as a browser does.
type lineWriter struct {
	strings.Builder
	quotes        int
	pre           bool
	inLine, space bool
	// In a cell, a paragraph ends the line only if more of that cell follows. Outlook wraps each cell's text in one.
	inCell, cellHasText, paragraph bool
}

func (w *lineWriter) write(text string) {
	for _, r := range text {
		switch {
		case w.pre && r == '\n':
			w.endLine()
		case !w.pre && r <= ' ':
			w.space = w.inLine
		default:
			if w.paragraph {
				w.endLine()
			}
			if w.cellHasText = true; !w.inLine && w.quotes > 0 {
				w.WriteString("> ")
			} else if w.space {
				w.WriteByte(' ')
			}
			w.WriteRune(r)
			w.inLine, w.space = true, false
		}
	}
}

func (w *lineWriter) startLine() {
	if w.inCell {
		w.paragraph = w.cellHasText && w.inLine
	} else if w.inLine {
		w.endLine()
	}
}

func (w *lineWriter) startCell() {
	if w.paragraph = false; w.inCell && w.inLine {
		w.write(" | ")
	}
	w.inCell, w.cellHasText = true, false
}

func (w *lineWriter) endLine() {
	w.WriteByte('\n')
	w.inLine, w.space, w.paragraph = false, false, false
}
