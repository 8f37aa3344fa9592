package local

import (
	"strings"
	"testing"

	"gateway/shell"
)

func TestRefusalNamesTheRemedy(t *testing.T) {
	const (
		denied = "cat: /srv/key: Permission denied"
		sudo   = `sudo: The "no new privileges" flag is set, which prevents sudo from running as root.`
	)
	for _, tt := range []struct {
		mode               shell.Mode
		code               int
		unit, output, want string
	}{
		{shell.Confined, 1, "", denied, "--unconfined"},
		{shell.Confined, 1, "", sudo, "`sandbox:`"},
		{shell.Confined, 0, "", denied, ""},
		{shell.Confined, 1, "", "2 tests failed", ""},
		{shell.LookOnly, 1, "", denied, "sandbox.read"},
		{shell.Unconfined, 1, "", sudo, ""},
		{shell.Unconfined, 1, "id", denied, ""},
		{shell.Unconfined, 1, "id", sudo, "NoNewPrivileges"},
		{shell.Unconfined, 1, "id", "touch: Read-only file system", "ReadWritePaths"},
	} {
		t.Setenv("INVOCATION_ID", tt.unit)
		got := Refusal(tt.mode, shell.Exit{Code: tt.code}, tt.output)
		if !strings.Contains(got, tt.want) || tt.want == "" && got != "" {
			t.Errorf("%+v: got %q", tt, got)
		}
	}
}
