package fence

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestAbilitiesAreProbed(t *testing.T) {
	const abi2 = allAccess &^ unix.LANDLOCK_ACCESS_FS_TRUNCATE
	for name, tt := range map[string]struct {
		rights, scopes uint64
		want           abilities
		unusable       bool
	}{
		"Linux 6.12": {rights: allAccess, scopes: ^uint64(0), want: abilities{truncation: true, scoped: true}},
		"RHEL 9":     {rights: allAccess, scopes: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET, want: abilities{truncation: true}},
		"Debian 12":  {rights: abi2},
		"Linux 5.15": {rights: abi2 &^ unix.LANDLOCK_ACCESS_FS_REFER, unusable: true},
	} {
		got, err := probe(func(attr unix.LandlockRulesetAttr) error {
			if attr.Handled_access_fs&^tt.rights != 0 || attr.Scoped&^tt.scopes != 0 {
				return unix.EINVAL
			}
			return nil
		}, 0)
		if got != tt.want || (err != nil) != tt.unusable {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}
