package shell

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// Quote returns shell text that stands for exactly these words, in bash and in sh.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.ContainsFunc(word, needsQuotes) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func needsQuotes(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+./:,@", r)
}

// Split cuts text into arguments at white space. Quotes and backslashes work
// as in the shell; every other character, $ ; * and # among them, is itself.
func Split(text string) ([]string, error) {
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("an argument cannot hold a NUL character")
	}
	var (
		words   []string
		word    strings.Builder
		inWord  bool
		escaped bool
		quote   rune
	)
	for _, r := range text {
		switch {
		case escaped:
			if quote == '"' && !strings.ContainsRune(escapedInQuotes, r) {
				word.WriteByte('\\')
			}
			word.WriteRune(r)
			escaped = false
		case r == '\\' && quote != '\'':
			escaped, inWord = true, true
		case r == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(r)
		case r == '\'' || r == '"':
			quote, inWord = r, true
		case !unicode.IsSpace(r):
			word.WriteRune(r)
			inWord = true
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf(`a quote (%c) is never closed; close it, or write \%[1]c for the character itself`, quote)
	}
	if escaped {
		word.WriteByte('\\')
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, nil
}
