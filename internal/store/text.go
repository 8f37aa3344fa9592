package store

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxIndexed keeps the widest index entry within PostgreSQL's 2,704 bytes.
const maxIndexed = 512

// storable returns text without the NULs and the invalid UTF-8 that PostgreSQL
// refuses. Each becomes U+FFFD and its value, so that keys that differ still do.
func storable(text string) string {
	if isStorable(text) {
		return text
	}
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&b, "\uFFFD%02x", text[0])
		} else {
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}

func isStorable(text string) bool { return strings.IndexByte(text, 0) < 0 && utf8.ValidString(text) }

// storableArgs makes a query's text arguments storable, in place.
func storableArgs(args []any) []any {
	for i, arg := range args {
		if text, ok := arg.(string); ok && !isStorable(text) {
			args[i] = storable(text)
		}
	}
	return args
}

// indexable returns a key that a sender may have chosen, or its digest if it is too long to index.
func indexable(key string) string {
	if key = storable(key); len(key) > maxIndexed {
		return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(key)))
	}
	return key
}
