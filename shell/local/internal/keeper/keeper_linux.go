package keeper

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/fence"
)

const socketFD = 3

// Entering here and not from main spares a keeper the start-up of the binary's
// larger packages, and works in test binaries too. It also keeps the main
// thread, which stands for the process in the kernel's checks, out of any fence.
func init() {
	if len(os.Args) != 1 || os.Args[0] != Name {
		return
	}
	code := make(chan int)
	go func() {
		if err := serve(); err != nil {
			fmt.Fprintln(os.Stderr, Name+":", err)
			code <- 1
		}
		code <- 0
	}()
	syscall.Exit(<-code)
}

type keeper struct {
	socket  *os.File
	orders  chan order // closed at end of input
	signals chan os.Signal

	fence  *fence.Fence
	policy []byte // what fence was built from
}

// order is a request and its descriptors.
type order struct {
	Request
	fds []int
}

func serve() error {
	if err := errors.Join(
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
		unix.SetNonblock(socketFD, true),
	); err != nil {
		return err
	}
	// Commands get neither our socket nor what the daemon itself inherited.
	// The second call is missing only from kernels too old to confine.
	unix.CloseOnExec(socketFD)
	_ = unix.CloseRange(socketFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)

	k := &keeper{socket: os.NewFile(socketFD, "socket"), orders: make(chan order), signals: make(chan os.Signal, 1)}
	signal.Notify(k.signals, unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	go k.receive()
	for {
		select {
		case o, ok := <-k.orders:
			if !ok || !k.run(o) {
				return nil
			}
		case <-k.signals:
			return nil
		}
	}
}

func (k *keeper) receive() {
	defer close(k.orders)
	raw, err := k.socket.SyscallConn()
	if err != nil {
		return
	}
	packet, control := make([]byte, MaxRequest), make([]byte, unix.CmsgSpace(3*4))
	for {
		var size, controlSize int
		if raw.Read(func(fd uintptr) bool {
			size, controlSize, _, _, err = unix.Recvmsg(int(fd), packet, control, unix.MSG_CMSG_CLOEXEC)
			return !errors.Is(err, unix.EAGAIN)
		}) != nil || err != nil {
			return
		}
		var o order
		messages, _ := unix.ParseSocketControlMessage(control[:controlSize])
		if len(messages) != 1 || json.Unmarshal(packet[:size], &o.Request) != nil {
			return
		}
		if o.fds, _ = unix.ParseUnixRights(&messages[0]); len(o.fds) < 2 {
			return
		}
		k.orders <- o
	}
}

// reply ignores failure: a daemon that has gone also shows as end of input.
func (k *keeper) reply(message any) {
	packet, _ := json.Marshal(message)
	_, _ = k.socket.Write(packet)
}

// run sees one command through, and reports whether another may follow.
func (k *keeper) run(o order) bool {
	var output *os.File
	if o.Detach {
		output, _ = os.Open("/proc/self/fd/" + strconv.Itoa(o.fds[0])) // the pipe's other end
		defer output.Close()
	}
	pid, err := k.start(o)
	for _, fd := range o.fds {
		unix.Close(fd)
	}
	if err != nil {
		k.reply(Started{Error: err.Error()})
		return true
	}
	k.reply(Started{PID: pid})

	f := watch(pid, o.Argv)
	var ended Ended
	select {
	case <-f.leaderGone:
	case <-k.orders:
		ended.Stopped = true
	case <-k.signals:
		ended.Stopped = true
	}
	lingers := o.Detach && !ended.Stopped
	if !lingers {
		ended.Killed = f.end()
	}
	ended.Code, ended.Reusable = f.code(), closed(f.allGone) && !ended.Stopped
	k.reply(ended)
	if lingers && !ended.Reusable {
		k.linger(f, output)
	}
	return ended.Reusable
}

// linger stays with detached processes, which still need a reaper, a broker,
// and a reader lest their next write end them with SIGPIPE.
func (k *keeper) linger(f *family, output *os.File) {
	go func() {
		<-k.orders // the daemon has read its share
		_, _ = io.Copy(io.Discard, output)
	}()
	select {
	case <-f.allGone:
	case <-k.signals:
	}
}

func (k *keeper) start(o order) (pid int, err error) {
	input := 0 // our own is /dev/null
	if len(o.fds) > 2 {
		input = o.fds[2]
	}
	spawn := func() {
		pid, err = syscall.ForkExec(string(o.Path), texts(o.Argv), &syscall.ProcAttr{
			Dir:   string(o.Dir),
			Env:   texts(o.Env),
			Files: []uintptr{uintptr(input), uintptr(o.fds[0]), uintptr(o.fds[1])},
			Sys:   &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL},
		})
		if err != nil {
			err = fmt.Errorf("start %s in %s: %w", o.Path, o.Dir, err)
		}
	}
	if o.Policy == nil {
		spawn()
		return pid, err
	}
	if err := k.refreshFence(o.Policy); err != nil {
		return 0, fmt.Errorf("cannot confine the command: %w", err)
	}
	k.fence.Do(spawn)
	return pid, err
}

// refreshFence keeps the last fence while it fits. Commands that share one
// never meet, as each has ended entirely before the next starts.
func (k *keeper) refreshFence(encoded []byte) (err error) {
	if k.fence != nil {
		if bytes.Equal(encoded, k.policy) && !k.fence.Stale() {
			return nil
		}
		k.fence.Close()
		k.fence = nil
	}
	var policy fence.Policy
	if err := json.Unmarshal(encoded, &policy); err != nil {
		return err
	}
	k.policy = encoded
	k.fence, err = fence.New(policy)
	return err
}

func texts(list [][]byte) []string {
	out := make([]string, len(list))
	for i, b := range list {
		out[i] = string(b)
	}
	return out
}
