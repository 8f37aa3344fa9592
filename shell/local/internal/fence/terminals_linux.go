package fence

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/proctree"
)

const (
	terminals = "/dev/pts/"
	// terminalMakers give whoever opens them the master of a new pseudo-terminal.
	terminalMakers = "/dev/ptmx /dev/pts/ptmx"
)

// openPeer answers TIOCGPTPEER, by which the holder of a master asks for its terminal.
func (b broker) openPeer(n notice) (int, error) {
	master := strconv.Itoa(int(int32(n.args[0])))
	index := masterIndex(int(n.caller), master)
	if index == "" {
		return 0, errProceed
	}
	return b.openTerminal(n, index, n.args[2], func() bool { return masterIndex(int(n.caller), master) == index })
}

// openTerminalByName opens /dev/pts/index if a process of the command holds its master.
func (b broker) openTerminalByName(n notice, index string, flags uint64) (int, error) {
	held := func() bool {
		return holdsMaster(int(n.caller), index) ||
			slices.ContainsFunc(proctree.Descendants(), func(p proctree.Process) bool { return holdsMaster(p.ID, index) })
	}
	if index == "" || !held() {
		return 0, errProceed
	}
	return b.openTerminal(n, index, flags, held)
}

// openTerminal asks again whose terminal it is once it is open. Until then the command
// could close the master, and the number go to another program; an open terminal keeps its number.
func (b broker) openTerminal(n notice, index string, flags uint64, held func() bool) (int, error) {
	fd, err := unix.Open(terminals+index, int(flags&unix.O_ACCMODE)|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if !held() {
		unix.Close(fd)
		return 0, unix.EACCES
	}
	return b.handOver(n, fd, flags)
}

func holdsMaster(pid int, index string) bool {
	fds, _ := os.ReadDir(proctree.Path(pid, "fdinfo"))
	return slices.ContainsFunc(fds, func(fd os.DirEntry) bool { return masterIndex(pid, fd.Name()) == index })
}

// masterIndex returns the number of the terminal in /dev/pts whose master a descriptor is, or "".
func masterIndex(pid int, fd string) string {
	info, _ := os.ReadFile(proctree.Path(pid, "fdinfo/"+fd))
	index := infoField(info, "tty-index")
	if index == "" {
		return ""
	}
	// Each mount of devpts, such as a chroot's, has numbers of its own, which here belong to other terminals.
	for maker := range strings.FieldsSeq(terminalMakers) {
		var st unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, maker, 0, unix.STATX_MNT_ID|unix.STATX_INO, &st) == nil &&
			infoField(info, "mnt_id") == strconv.FormatUint(st.Mnt_id, 10) && infoField(info, "ino") == strconv.FormatUint(st.Ino, 10) {
			return index
		}
	}
	return ""
}

// infoField returns a value from a file in /proc/PID/fdinfo, other than its first, or "".
func infoField(info []byte, name string) string {
	_, rest, _ := strings.Cut(string(info), "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}
