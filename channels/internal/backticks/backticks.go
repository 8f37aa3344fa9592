// Package backticks helps dialects whose code blocks end at any three backticks.
package backticks

import "strings"

// Disarm breaks up each run of three or more backticks with zero-width spaces,
// so that text looks the same and cannot end the block that holds it.
func Disarm(text string) string {
	if !strings.Contains(text, "```") {
		return text
	}
	var b strings.Builder
	row := 0
	for _, r := range text {
		if row++; r != '`' {
			row = 0
		} else if row == 3 {
			b.WriteRune('\u200b')
			row = 1
		}
		b.WriteRune(r)
	}
	return b.String()
}
