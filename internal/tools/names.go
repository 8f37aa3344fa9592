package tools

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

const maxModelName = 64

// Answers reports whether name is one that the tool goes by.
func (t Tool) Answers(name string) bool {
	return name == t.Name || name == t.ModelName && name != "" || slices.Contains(t.Aliases, name)
}

// modelName spells name in the characters that every model API takes. It
// depends on name alone, so a stored call means the same tool after a restart,
// and it adds a hash wherever two names could otherwise meet.
func modelName(name string) string {
	plain := strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, strings.ReplaceAll(name, ".", "__"))
	if plain == "" || plain[0] < 'A' { // some APIs refuse a leading digit or dash
		plain = "_" + plain
	}
	if len(plain) <= maxModelName && strings.ReplaceAll(plain, "__", ".") == name {
		return plain
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return plain[:min(len(plain), maxModelName-len(suffix))] + suffix
}
