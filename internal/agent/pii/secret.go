package pii

import "strings"

// namesSecret reports whether a key ends in a word such as password.
func namesSecret(key string) bool {
	if stem, ok := cutSuffixFold(key, "key"); ok {
		return endsIn(strings.TrimRight(stem, "_- "), "api", "access", "secret", "private")
	}
	return endsIn(key, "password", "passwd", "passphrase", "secret", "token", "authorization")
}

func endsIn(text string, words ...string) bool {
	for _, word := range words {
		if _, ok := cutSuffixFold(text, word); ok {
			return true
		}
	}
	return false
}

func cutSuffixFold(text, lower string) (string, bool) {
	n := len(text) - len(lower)
	if n < 0 || text[len(text)-1]|0x20 != lower[len(lower)-1] || !strings.EqualFold(text[n:], lower) {
		return text, false
	}
	return text[:n], true
}

// assignedSecret finds the value after the = or : at text[at], if the key names a secret.
func assignedSecret(text string, at int) find {
	key := at
	for key > 0 && (isBlank(text[key-1]) || isQuote(text[key-1]) || text[key-1] == '\\') {
		key--
	}
	if !namesSecret(text[:key]) {
		return find{}
	}
	start := at + 1
	if start < len(text) {
		switch text[at : at+2] {
		case "==", "::": // a comparison, a path
			return find{}
		case ":=", "=>":
			start++
		}
	}
	start += span(text[start:], isBlank)
	for _, quote := range []string{`"`, `'`, "`", `\"`} {
		if strings.HasPrefix(text[start:], quote) {
			return secretAt(start+len(quote), quoted(text[start+len(quote):], quote))
		}
	}
	for _, scheme := range []string{"Bearer ", "Basic ", "Bot ", "Token "} {
		if rest := text[start:]; len(rest) > len(scheme) && strings.EqualFold(rest[:len(scheme)], scheme) {
			start += len(scheme)
		}
	}
	// A password may hold any punctuation, so only that which ends the word is spared.
	word := text[start : start+span(text[start:], func(c byte) bool { return c > ' ' })]
	return secretAt(start, len(strings.TrimRight(word, "\"'`,;")))
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

func secretAt(start, length int) find {
	if length == 0 {
		return find{}
	}
	return find{start, start + length, secretMark}
}

// quoted returns the length of text up to the closing quote, or else the end of the line.
func quoted(text, quote string) int {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\n' || strings.HasPrefix(text[i:], quote):
			return i
		case text[i] == '\\':
			i++
		}
	}
	return len(text)
}

// nakedKey finds a key such as sk-abc… whose first hyphen is text[at].
func nakedKey(text string, at int) find {
	const shortest = 12 // longer than sk-learn or sk-SK
	start := at - len("sk")
	if start < 0 || text[start:at] != "sk" || start > 0 && isAlnum(text[start-1]) {
		return find{}
	}
	n := span(text[start:], func(c byte) bool { return isAlnum(c) || c == '-' || c == '_' })
	if n < shortest {
		return find{}
	}
	return secretAt(start, n)
}
