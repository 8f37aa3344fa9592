package local

import (
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// maxPipeSize is the most that an unprivileged process can make a pipe hold.
const maxPipeSize = 1 << 20

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// output carries what a child writes on to a writer.
type output struct {
	source *os.File
	done   chan struct{}
}

func relay(source *os.File, w io.Writer) *output {
	if w == nil {
		w = io.Discard
	}
	o := &output{source: source, done: make(chan struct{})}
	go o.copy(w)
	return o
}

// copy ignores the writer's errors: the child must not block on a full pipe.
func (o *output) copy(w io.Writer) {
	defer close(o.done)
	buf := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buf)
	for {
		n, err := o.source.Read(buf[:])
		if err != nil {
			break
		}
		_, _ = w.Write(buf[:n])
	}

	// Take what the pipe still holds, without waiting for its end: a detached
	// process may keep it open.
	raw, err := o.source.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for left := maxPipeSize; left > 0; {
			n, _ := syscall.Read(int(fd), buf[:])
			if n <= 0 {
				return
			}
			_, _ = w.Write(buf[:n])
			left -= n
		}
	})
}

// finish returns once all that has been written so far is delivered.
func (o *output) finish() {
	_ = o.source.SetReadDeadline(time.Unix(0, 1))
	<-o.done
	o.source.Close()
}
