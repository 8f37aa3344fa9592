package email

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// htmlText writes HTML as a plain-text mail would have it, with "> " before
// quoted lines. With links, each link's address follows its label.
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
			w.startLine()
			if w.quotes == 0 {
				w.endLine()
			}
			w.quotes = max(0, w.quotes+step)
		case atom.Pre:
			w.startLine()
			w.pre = opens
		case atom.Div, atom.P, atom.Tr, atom.Li, atom.Hr, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
			w.startLine()
		case atom.Td, atom.Th:
			w.write(" ")
		case atom.A:
			if !opens && links && href != "" {
				w.write(" (" + href + ")")
			}
			href = webAddress(token)
		}
	}
	return w.String()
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
}

func (w *lineWriter) write(text string) {
	for _, r := range text {
		switch {
		case w.pre && r == '\n':
			w.endLine()
		case !w.pre && r <= ' ':
			w.space = w.inLine
		default:
			if !w.inLine && w.quotes > 0 {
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
	if w.inLine {
		w.endLine()
	}
}

func (w *lineWriter) endLine() {
	w.WriteByte('\n')
	w.inLine, w.space = false, false
}
