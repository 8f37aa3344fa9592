package fence

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

func legacyAttributeCalls() []attributeCall {
	return []attributeCall{
		{unix.SYS_CHMOD, byPath, setMode},
		{unix.SYS_CHOWN, byPath, setOwner},
		{unix.SYS_LCHOWN, byLink, setOwner},
		{unix.SYS_UTIME, byPath, setSeconds},
		{unix.SYS_UTIMES, byPath, setMicroseconds},
		{unix.SYS_FUTIMESAT, inFolder, setMicroseconds},
	}
}

func fileCalls() []fileCall {
	return []fileCall{
		{number: unix.SYS_OPENAT, kind: opens, name: 1},
		{number: unix.SYS_OPEN, kind: opens},
		{number: unix.SYS_LINK, kind: links, second: 1},
		{number: unix.SYS_UNLINK, kind: unlinks},
	}
}
