// Package backticks helps dialects whose code blocks end at any three backticks.
package backticks

import "strings"

// Disarm breaks up each run of three or more backticks with zero-width spaces,
// so that text looks the same and cannot end the block that holds it.
func Disarm(text string) string {
	for strings.Contains(text, "```") { // twice at most, as one pass leaves no run longer than three
		text = strings.ReplaceAll(text, "```", "``\u200b`")
	}
	return text
}
