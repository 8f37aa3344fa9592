package sockets

import (
	"encoding/binary"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	maxAddressSize = 128 // struct sockaddr_storage
	minInet6Size   = 24  // the scope at its end is optional
)

// address is the keeper's own copy of a struct sockaddr.
type address []byte

func readAddress(c Call, at, size uint64) (address, error) {
	if uint32(size) < 2 || uint32(size) > maxAddressSize {
		return nil, unix.EINVAL
	}
	a := make(address, uint32(size))
	return a, c.Read(at, a)
}

func (a address) family() int { return int(binary.NativeEndian.Uint16(a)) }

// ip returns the address with any IPv4 mapping undone.
func (a address) ip() (netip.AddrPort, error) {
	var addr netip.Addr
	switch family := a.family(); {
	case family == unix.AF_INET && len(a) >= unix.SizeofSockaddrInet4:
		addr = netip.AddrFrom4([4]byte(a[4:]))
	case family == unix.AF_INET6 && len(a) >= minInet6Size:
		addr = netip.AddrFrom16([16]byte(a[8:])).Unmap()
	case family == unix.AF_INET || family == unix.AF_INET6:
		return netip.AddrPort{}, unix.EINVAL
	default:
		return netip.AddrPort{}, unix.EAFNOSUPPORT
	}
	return netip.AddrPortFrom(addr, binary.BigEndian.Uint16(a[2:])), nil
}

// scope returns the interface of a link-local IPv6 address.
func (a address) scope() uint32 {
	if a.family() != unix.AF_INET6 || len(a) < unix.SizeofSockaddrInet6 {
		return 0
	}
	return binary.NativeEndian.Uint32(a[minInet6Size:])
}

// addressOf spells to for a socket of the given family. Only an IPv6 socket takes both kinds.
func addressOf(family int, to netip.AddrPort, scope uint32) address {
	a := binary.NativeEndian.AppendUint16(nil, uint16(family))
	a = binary.BigEndian.AppendUint16(a, to.Port())
	if family == unix.AF_INET {
		return append(append(a, to.Addr().AsSlice()...), make([]byte, 8)...)
	}
	bytes := to.Addr().As16()
	return binary.NativeEndian.AppendUint32(append(append(a, 0, 0, 0, 0), bytes[:]...), scope)
}

// nowhere is the address that undoes a connect.
func nowhere() address { return make(address, unix.SizeofSockaddrInet4) }

// loopbackFor returns the loopback address of the same kind as addr.
func loopbackFor(addr netip.Addr) netip.Addr {
	if addr.Is4() {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.IPv6Loopback()
}

func connect(fd int, a address) error {
	if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&a[0])), uintptr(len(a))); errno != 0 {
		return errno
	}
	return nil
}

// localAddress returns what an IP socket is bound to, which for any other is not valid.
func localAddress(fd int) netip.AddrPort {
	switch name, _ := unix.Getsockname(fd); name := name.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(name.Addr).Unmap(), uint16(name.Port))
	}
	return netip.AddrPort{}
}
