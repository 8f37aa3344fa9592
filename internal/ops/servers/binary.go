package servers

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"strings"
)

// binary is the program that is to be the node.
type binary struct {
	*os.File
	size   int64
	digest string
	system string // what it runs on, in the words of `uname -sm`
}

// The processors, by the numbers that ELF and Mach-O headers give them. Both are read here as single bytes.
var (
	elfMachines   = map[byte]string{3: "i686", 21: "ppc64le", 40: "arm", 62: "x86_64", 183: "aarch64", 243: "riscv64"}
	machOMachines = map[byte]string{7: "x86_64", 12: "arm64"}
)

// openBinary opens a file, or with no name the running program.
func openBinary(name string) (b *binary, err error) {
	if name == "" {
		if name, err = os.Executable(); err != nil {
			return nil, fmt.Errorf("cannot find this program: %w; name it with --binary", err)
		}
	}
	b = &binary{}
	if b.File, err = os.Open(name); err != nil {
		return nil, fmt.Errorf("cannot read the binary: %w", err)
	}
	var header [20]byte
	_, _ = b.ReadAt(header[:], 0) // a short file is no program
	switch string(header[:4]) {
	case "\x7fELF":
		b.system = "Linux " + elfMachines[header[18]]
	case "\xcf\xfa\xed\xfe":
		b.system = "Darwin " + machOMachines[header[4]]
	default:
		b.Close()
		return nil, fmt.Errorf("%s is not a program; give --binary the gateway itself, not a package or an archive", name)
	}
	digest := sha256.New()
	if b.size, err = io.Copy(digest, b); err != nil {
		b.Close()
		return nil, fmt.Errorf("cannot read the binary: %w", err)
	}
	b.digest = fmt.Sprintf("%x", digest.Sum(nil))
	return b, nil
}

func (b *binary) content() io.Reader { return io.NewSectionReader(b, 0, b.size) }

// suits returns an error unless the binary is for a system, as `uname -sm` names it.
func (b *binary) suits(system string) error {
	kernel, machine, _ := strings.Cut(system, " ")
	unnamed := kernel+" " == b.system // a rare processor; the binary is tried there before it is installed
	if system == b.system || unnamed || b.system == "Linux arm" && strings.HasPrefix(system, "Linux armv") {
		return nil
	}
	goarch := cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm"}[machine], machine)
	remedy := fmt.Sprintf("give --binary a gateway that is built for %s/%s", strings.ToLower(kernel), goarch)
	if kernel != "Linux" {
		remedy += ", but only Linux can confine commands"
	}
	return fmt.Errorf("it is %s, and %s is for %s; %s", system, b.Name(), b.system, remedy)
}
