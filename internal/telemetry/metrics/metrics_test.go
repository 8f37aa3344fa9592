package metrics

import (
	"strings"
	"testing"

	"gateway/internal/store"
)

func TestAnyAgentNameMakesAValidLabel(t *testing.T) {
	Tokens("a\u00a0b, \"c\"}\n\\", store.Tokens{Input: 1})
	var out strings.Builder
	Write(&out, store.Backlog{}, nil, nil)
	if want := `gateway_tokens_total{agent="a` + "\u00a0" + `b, \"c\"}\n\\",kind="input"}`; !strings.Contains(out.String(), want) {
		t.Errorf("want %s in:\n%s", want, &out)
	}
}
