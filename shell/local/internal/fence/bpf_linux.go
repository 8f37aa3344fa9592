package fence

import (
	"slices"

	"golang.org/x/sys/unix"
)

// code is a piece of a seccomp program. It returns a verdict or falls through.
type code = []unix.SockFilter

// Offsets into struct seccomp_data.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

func verdict(action uint32) code { return code{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

func allow() code                  { return verdict(unix.SECCOMP_RET_ALLOW) }
func askBroker() code              { return verdict(unix.SECCOMP_RET_USER_NOTIF) }
func refuse(errno unix.Errno) code { return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

func load(offset uint32) code {
	return code{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// arg loads the low half of an argument, which is all that the kernel reads of an int.
func arg(i uint32) code { return load(argsOffset + 8*i) }

func argHigh(i uint32) code { return load(argsOffset + 8*i + 4) }

func mask(bits uint32) code { return code{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: bits}} }

// when runs then if the loaded value passes the test against k.
func when(test uint16, k uint32, then ...code) code {
	body := slices.Concat(then...)
	return append(code{{Code: unix.BPF_JMP | test | unix.BPF_K, K: k, Jf: uint8(len(body))}}, body...)
}

// is runs then if the loaded value is k.
func is(k uint32, then ...code) code { return when(unix.BPF_JEQ, k, then...) }

// isNot runs then unless the loaded value is k.
func isNot(k uint32, then ...code) code {
	c := is(k, then...)
	c[0].Jt, c[0].Jf = c[0].Jf, 0
	return c
}

// has runs then if the loaded value has any of bits.
func has(bits uint32, then ...code) code { return when(unix.BPF_JSET, bits, then...) }

// among runs then if the loaded value is one of ks.
func among(ks []uint32, then code) code {
	var c code
	for _, k := range ks {
		c = append(c, is(k, then)...)
	}
	return c
}

// call judges one system call, and allows it if checks give no verdict.
func call(number uint32, checks ...code) code { return is(number, slices.Concat(checks...), allow()) }
