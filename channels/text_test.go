package channels

import (
	"strings"
	"testing"
)

func TestVisibleShowsWhatWouldHide(t *testing.T) {
	for text, want := range map[string]string{
		"ls -l\n\tcafé 日本 🙂 \ufffd":    "ls -l\n\tcafé 日本 🙂 \ufffd",
		"a\rb\x1b[2K\x00\x7f":          `a\rb\x1b[2K\x00\x7f`,
		"\u202egnp\u200b\u2028\u00a0":  `\u202egnp\u200b\u2028\u00a0`,
		"\u3164\u2800\ufe0f\U000e0041": `\u3164\u2800\ufe0f\U000e0041`,
		"a\xff\xc3":                    `a\xff\xc3`,
	} {
		if got := Visible(text); got != want {
			t.Errorf("Visible(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCutCountsUTF16Units(t *testing.T) {
	for _, tt := range []struct {
		text  string
		units int
		want  string
	}{
		{"ééé", 3, "ééé"}, {"abcd", 3, "ab…"}, {"🙂🙂", 4, "🙂🙂"}, {"🙂🙂a", 4, "🙂…"}, {"a", 0, ""},
	} {
		if got := Cut(tt.text, tt.units); got != tt.want {
			t.Errorf("Cut(%q, %d) = %q, want %q", tt.text, tt.units, got, tt.want)
		}
	}
}

func TestOnlyOurOwnPayloadsParse(t *testing.T) {
	for _, choice := range []Choice{Approve, Deny, ApproveHour} {
		if c, id, ok := ParsePayload(choice.Payload("a:1")); !ok || c != choice || id != "a:1" {
			t.Errorf("%s came back as %q, %q, %v", choice, c, id, ok)
		}
	}
	for _, payload := range []string{"", "approve", "approve:", "always:1", "deny:" + strings.Repeat("x", 60)} {
		if _, _, ok := ParsePayload(payload); ok {
			t.Errorf("%q was accepted", payload)
		}
	}
}
