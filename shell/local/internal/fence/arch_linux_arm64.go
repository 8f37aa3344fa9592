package fence

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

func legacyAttributeCalls() []attributeCall { return nil }

func fileCalls() []fileCall {
	return []fileCall{
		{number: unix.SYS_OPENAT, kind: opens, name: 1},
		{number: unix.SYS_LINKAT, kind: links, name: 1, second: 3},
		{number: unix.SYS_UNLINKAT, kind: unlinks, name: 1},
	}
}
