package fence

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// abilities are what a kernel's Landlock covers beyond the least that confinement needs.
// The filter makes up for each that is missing.
type abilities struct {
	truncation bool // from ABI 3
	scoped     bool // from ABI 6: signals stay inside the fence
}

// Unsupported returns why this kernel cannot confine, or nil if it can.
func Unsupported() error {
	_, err := probe(tryRuleset, 0)
	return err
}

// probe asks the kernel for each ability in turn, up to those of maxABI if that is not zero.
// The version that a kernel reports is no guide: RHEL 9 says 6 and refuses to scope signals.
func probe(try func(unix.LandlockRulesetAttr) error, maxABI int) (abilities, error) {
	has := func(abi int, a abilities) (bool, error) {
		if maxABI != 0 && maxABI < abi {
			return false, nil
		}
		err := try(a.handled())
		if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.E2BIG) { // a flag or a field that it does not know
			return false, nil
		}
		return err == nil, err
	}
	var a abilities
	enough, err := has(2, a)
	if enough {
		a.truncation, err = has(3, abilities{truncation: true})
	}
	if enough && err == nil {
		a.scoped, err = has(6, abilities{scoped: true})
	}
	switch {
	case errors.Is(err, unix.EOPNOTSUPP):
		return a, errors.New("this kernel has Landlock switched off (add landlock to its lsm= boot option)")
	case err != nil:
		return a, fmt.Errorf("the kernel lacks Landlock, or a system call filter withholds it (%w)", err)
	case !enough:
		return a, errors.New("this kernel's Landlock cannot let files move between folders, which needs Linux 5.19")
	}
	return a, nil
}

// handled is what a rule set is to refuse unless it is granted.
func (a abilities) handled() unix.LandlockRulesetAttr {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: allAccess}
	if !a.truncation {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if a.scoped {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	return attr
}

func tryRuleset(attr unix.LandlockRulesetAttr) error {
	rules, err := newRuleset(attr)
	if err == nil {
		rules.close()
	}
	return err
}
