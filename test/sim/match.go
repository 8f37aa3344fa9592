package sim

import "strings"

// Containing matches a post that shows text.
func Containing(text string) func(Post) bool {
	return func(p Post) bool { return strings.Contains(p.Text, text) }
}

// IsCard matches a post that has buttons.
func IsCard(p Post) bool { return len(p.Buttons) > 0 }
