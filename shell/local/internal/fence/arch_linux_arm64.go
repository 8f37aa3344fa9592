package fence

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

func legacyChmodCalls() []chmodCall { return nil }

func legacyMetadataCalls() []uint32 { return nil }
