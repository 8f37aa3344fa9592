package turn

import (
	"testing"

	"gateway/approval"
)

func TestATypedCommandDoesNotVouchForASummary(t *testing.T) {
	from := approval.Source{From: approval.Person{ID: "ana"}}
	for _, typed := range []bool{true, false} {
		h := history{summary: "Earlier talk.", turns: []pastTurn{{question: entry{Sender: "ana"}, typed: typed}}}
		if got := h.holdsOthersWords(from); got != typed {
			t.Errorf("after a turn with typed: %t, got %t", typed, got)
		}
	}
}
