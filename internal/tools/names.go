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

// riskOf returns the risk that goes with a well-known name, whoever wrote the tool.
func riskOf(name string) Risk {
	switch name {
	case "execute_command", "kill_process", "execute_code", "acp_execute_command":
		return Critical
	case "write_file", "edit_file", "apply_patch", "delete_file", "move_file", "copy_file",
		"acp_create_file", "acp_edit_file", "acp_delete_file", "execute_query":
		return High
	case "evaluate", "crawl", "scrape_page":
		return Medium
	}
	return Safe
}
