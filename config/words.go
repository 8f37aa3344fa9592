package config

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// splitWords returns the words of one simple command, unquoted and not expanded.
func splitWords(text string) ([]string, error) {
	if len(text) > 16<<10 {
		return nil, errors.New("is longer than 16 KiB")
	}
	if strings.ContainsAny(text, "\u00a0\u202f\u200b“”‘’–—") { // a deny rule with one would never match
		return nil, errors.New("holds a no-break space, a curly quote or a long dash")
	}
	var words []string
	var end uint
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return nil, errors.New("holds an operator or an open quote")
		}
		if word.Pos().Line() > 1 {
			return nil, errors.New("spans lines")
		}
		literal, ok := unquoteWord(word.Parts, false)
		if !ok {
			return nil, errors.New("holds an expansion or a substitution")
		}
		if name, _, assigns := strings.Cut(literal, "="); assigns && len(words) == 0 && IsVariableName(name) {
			return nil, errors.New("starts with an assignment")
		}
		words, end = append(words, literal), word.End().Offset()
	}
	if strings.TrimSpace(text[min(int(end), len(text)):]) != "" {
		return nil, errors.New("holds a comment")
	}
	if len(words) == 0 {
		return nil, errors.New("has no words")
	}
	return words, nil
}

func unquoteWord(parts []syntax.WordPart, quoted bool) (string, bool) {
	var word strings.Builder
	for _, part := range parts {
		text, ok := "", false
		switch part := part.(type) {
		case *syntax.Lit:
			text, ok = unescape(part.Value, quoted), true
		case *syntax.SglQuoted:
			text, ok = part.Value, !part.Dollar
		case *syntax.DblQuoted:
			text, ok = unquoteWord(part.Parts, true)
		}
		if !ok {
			return "", false
		}
		word.WriteString(text)
	}
	return word.String(), true
}

func unescape(text string, quoted bool) string {
	var out []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		out = append(out, text[i])
	}
	return string(out)
}
