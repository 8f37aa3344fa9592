package keeper

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/fence"
)

const socketFD = 3

// Serve makes this process a keeper. It does not return.
func Serve() {
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, Name+":", err)
		os.Exit(1)
	}
	syscall.Exit(0) // os.Exit would first wait a second under the race detector
}

// shrinkHeap keeps a keeper small, since each running command has one. It waits until the
// first command has started, which would otherwise wait for several garbage collections.
var shrinkHeap = sync.OnceFunc(func() { debug.SetGCPercent(25) })

type keeper struct {
	requests chan Request // closed at end of input
	signals  chan os.Signal

	fence  *fence.Fence
	policy []byte // what fence was built from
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

	k := &keeper{requests: make(chan Request), signals: make(chan os.Signal, 1)}
	signal.Notify(k.signals, unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	socket := os.NewFile(socketFD, "socket")
	defer socket.Close()
	go k.receive(socket)
	for {
		select {
		case r, open := <-k.requests:
			if !open || !k.run(r) {
				return nil
			}
		case <-k.signals:
			return nil
		}
	}
}

func (k *keeper) receive(socket *os.File) {
	defer close(k.requests)
	packet := make([]byte, MaxRequest)
	for {
		var r Request
		if n, err := socket.Read(packet); err != nil || json.Unmarshal(packet[:n], &r) != nil {
			return
		}
		k.requests <- r
	}
}

// reply ignores failure: a daemon that has gone also shows as end of input.
func reply(message any, fds ...int) {
	packet, _ := json.Marshal(message)
	_ = unix.Sendmsg(socketFD, packet, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL)
}

// run sees one command through, and reports whether another may follow.
func (k *keeper) run(r Request) bool {
	p, err := k.start(r)
	if err != nil {
		reply(Started{Error: err.Error()})
		return true
	}
	reply(Started{PID: p.pid, Asks: p.sockets != nil}, p.pipes...)
	var output *os.File
	if r.Detach {
		output, p.pipes = os.NewFile(uintptr(p.pipes[0]), "output"), p.pipes[1:]
		defer output.Close()
	}
	closeAll(p.pipes)
	shrinkHeap()

	f := watch(p.pid, r.Argv)
	var ended Ended
	select {
	case <-f.leaderGone:
	case <-k.requests:
		ended.Stopped = true
	case <-k.signals:
		ended.Stopped = true
	}
	lingers := r.Detach && !ended.Stopped
	if !lingers {
		ended.Killed = f.end()
	}
	ended.Code, ended.Reusable = f.code(), closed(f.allGone) && !ended.Stopped
	if p.sockets != nil {
		ended.Refusals = p.sockets.Refusals()
	}
	lingers = lingers && !ended.Reusable
	ended.Reusable = ended.Reusable && p.closeSockets() // else they go with the keeper
	if r.Policy != nil {
		ended.RefusedFiles = k.fence.Refused()
	}
	reply(ended)
	if lingers {
		k.linger(f, output)
	}
	return ended.Reusable
}

// linger stays with detached processes, which still need a reaper, a broker,
// and a reader lest their next write end them with SIGPIPE.
func (k *keeper) linger(f *family, output *os.File) {
	go func() {
		<-k.requests // the daemon has read its share
		_, _ = io.Copy(io.Discard, output)
	}()
	select {
	case <-f.allGone:
	case <-k.signals:
	}
}
