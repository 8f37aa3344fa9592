package channels

import (
	"testing"
	"unicode"
)

func TestABareAddressStopsAtTheCharactersThatALinkMayNotHold(t *testing.T) {
	const start = "http://"
	for r := range rune(unicode.MaxRune + 1) {
		if r >= 0x20000 && r%101 != 0 { // these planes are alike over long stretches
			continue
		}
		text := start + string(r)
		if stops := bareAddress().FindString(text) == start; stops != endsAddress([]rune(text)[len(start)]) {
			t.Fatalf("at %U, stops is %t", r, stops)
		}
	}
}
