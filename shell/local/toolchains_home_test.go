package local

import (
	"strings"
	"testing"

	"gateway/shell"
)

func TestACommandWithItsOwnHomeIsNotLedToTheSharedOne(t *testing.T) {
	s := &setting{home: "/shared-home", temp: "/temp"}
	env := strings.Join(s.environment(shell.Confined, []string{"HOME=/nonexistent"}), "\n")
	if strings.Contains(env, s.home) || !strings.Contains(env, `-Duser.home="/nonexistent"`) {
		t.Errorf("it gets:\n%s", env)
	}
}
