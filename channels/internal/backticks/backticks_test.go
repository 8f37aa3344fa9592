package backticks

import (
	"strings"
	"testing"
)

func TestNoRunOfThreeSurvivesAndNothingIsLost(t *testing.T) {
	for n := range 10 {
		text := "a" + strings.Repeat("`", n) + "b``"
		got := Disarm(text)
		if strings.Contains(got, "```") || strings.ReplaceAll(got, "\u200b", "") != text || n < 3 && got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
