package doctor

import (
	"errors"
	"strings"
	"testing"

	"gateway/shell/box"
)

func TestAHostThatCannotFilterIsReported(t *testing.T) {
	blind := errors.New("another program intercepts system calls")
	for network, want := range map[string]string{
		box.NetworkAsk: "commands have none", box.NetworkAllowlist: "commands have none", box.NetworkFull: "unfiltered",
	} {
		if c := networkCheck("network", network, blind); c.Status != Warning || !strings.Contains(c.Detail, want) {
			t.Errorf("%s: got %+v, want a warning with %q", network, c, want)
		}
		if c := networkCheck("network", network, nil); c.Remedy != "" {
			t.Errorf("%s, where the keeper can filter: got %+v", network, c)
		}
	}
}
