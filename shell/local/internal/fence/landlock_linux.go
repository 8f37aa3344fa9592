package fence

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// allAccess is every right over files that ABI 3 knows.
	allAccess = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1

	listAccess   = unix.LANDLOCK_ACCESS_FS_READ_DIR
	readAccess   = listAccess | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	writeAccess  = allAccess &^ (unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
	deviceAccess = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	// fileAccess are the rights that can be granted on what is not a folder.
	fileAccess = deviceAccess | unix.LANDLOCK_ACCESS_FS_EXECUTE
)

// ruleset is a Landlock rule set in the making. It uses the system calls
// directly, since go-landlock confines every thread of the process.
type ruleset struct {
	fd      int
	handled uint64 // the rights that this kernel knows
	err     error  // the first grant that failed
}

func newRuleset(attr unix.LandlockRulesetAttr) (*ruleset, error) {
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, fmt.Errorf("create a Landlock rule set: %w", errno)
	}
	return &ruleset{fd: int(fd), handled: attr.Handled_access_fs}, nil
}

// grant gives access to a resolved path and all beneath it. What is missing or
// out of our own reach is passed over.
func (r *ruleset) grant(name string, access uint64) {
	fd, err := openResolved(name)
	if err != nil {
		if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENOMEM) {
			r.fail(name, err)
		}
		return
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil {
		return
	}
	if st.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileAccess
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access & r.handled, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r.fd), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 && errno != unix.EBADFD { // EBADFD: a kernel object, such as a mounted namespace
		r.fail(name, errno)
	}
}

func (r *ruleset) fail(name string, err error) {
	if r.err == nil {
		r.err = fmt.Errorf("grant access to %s: %w", name, err)
	}
}

// enforce confines the calling thread.
func (r *ruleset) enforce() error {
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(r.fd), 0, 0); errno != 0 {
		return fmt.Errorf("enforce the Landlock rule set: %w", errno)
	}
	return nil
}

func (r *ruleset) close() { unix.Close(r.fd) }
