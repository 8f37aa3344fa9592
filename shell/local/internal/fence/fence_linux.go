package fence

import (
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"gateway/shell/local/internal/sockets"
)

// Fence is a confined thread. Its caller must have made the process
// undumpable: Landlock counts the thread as one of the confined, and would let
// them trace it.
type Fence struct {
	work chan func()
	view *view

	filter  filter
	refused refused
	session atomic.Pointer[sockets.Session]
}

// New confines a fresh thread to p, as the file system now stands.
func New(p Policy) (*Fence, error) {
	able, err := probe(tryRuleset, p.MaxABI)
	if err != nil {
		return nil, err
	}
	if p.LookOnly {
		p.Network, p.Sockets = false, nil
	}
	f := &Fence{work: make(chan func()), view: newView(p.Write)}
	rules, err := newRuleset(able.handled())
	if err != nil {
		return nil, err
	}
	defer rules.close()
	if err := rules.grantPolicy(p, f.view); err != nil {
		return nil, err
	}

	go f.serve(make(chan struct{}))
	filter := filter{Policy: p, abilities: able}
	// Where the guard is on, a host that cannot intercept is an error further down.
	filter.intercepts = !p.LookOnly && (!p.LooseAttributes || CannotIntercept() == nil)
	f.filter = filter
	var listener int
	f.Do(func() { listener, err = confineThread(rules, filter) })
	if err != nil {
		f.Close()
		return nil, err
	}
	if filter.brokered() {
		b := broker{
			listener: listener, policy: p, session: &f.session, refused: &f.refused,
			writable: f.view.trusted(p.Write), calls: attributeCalls(),
		}
		// Landlock does not bind the broker, so it must not follow a link that a command has left.
		if dir, trusted := f.view.resolve(p.SharedMemory); trusted && p.SharedMemory != "" {
			b.sharedMemory = dir
		}
		go b.serve()
	}
	return f, nil
}

// serve takes a thread for good, so that the thread ends with it, and closes
// taken. It passes over the main thread, which stands for the whole process in
// the kernel's checks and so must stay outside every fence.
func (f *Fence) serve(taken chan struct{}) {
	runtime.LockOSThread()
	if unix.Gettid() == unix.Getpid() {
		defer runtime.UnlockOSThread()
		go f.serve(taken)
		<-taken
		return
	}
	close(taken)
	for work := range f.work {
		work()
	}
}

// Do calls work on the confined thread, and waits for it.
func (f *Fence) Do(work func()) {
	done := make(chan struct{})
	f.work <- func() {
		defer close(done)
		work()
	}
	<-done
}

// Stale reports whether the same policy might now grant other files.
func (f *Fence) Stale() bool { return f.view.changed() }

// Close ends the thread. What it started stays confined.
func (f *Fence) Close() { close(f.work) }

func confineThread(rules *ruleset, f filter) (listener int, err error) {
	// This also keeps root from getting its capabilities back at exec.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("forbid new privileges: %w", err)
	}
	if err := dropCapabilities(); err != nil {
		return 0, fmt.Errorf("drop capabilities: %w", err)
	}
	if err := rules.enforce(); err != nil {
		return 0, err
	}
	f.thread = uint32(unix.Gettid())
	return f.install()
}

// dropCapabilities affects only the calling thread.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, none [2]unix.CapUserData
	// With nothing to drop, skip a call that a hardened unit may forbid.
	if err := unix.Capget(&header, &held[0]); err == nil && held == none {
		return nil
	}
	return unix.Capset(&header, &none[0])
}
