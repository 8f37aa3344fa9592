package fence

import (
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

const (
	minABI    = 3 // from which truncation is covered
	scopedABI = 6 // from which signals are
)

// Unsupported returns why this kernel cannot confine, or nil if it can.
func Unsupported() error {
	_, err := usableABI(0)
	return err
}

func usableABI(limit int) (int, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	abi := int(version)
	if limit > 0 {
		abi = min(abi, limit)
	}
	switch {
	case errno == unix.EOPNOTSUPP:
		return 0, errors.New("this kernel has Landlock switched off (add landlock to its lsm= boot option)")
	case errno != 0:
		return 0, fmt.Errorf("the kernel lacks Landlock, or a system call filter withholds it (%w)", errno)
	case abi < minABI:
		return 0, fmt.Errorf("this kernel has Landlock ABI %d, and confinement needs %d (Linux 6.2)", abi, minABI)
	}
	return abi, nil
}

// Fence is a confined thread. Its caller must have made the process
// undumpable: Landlock counts the thread as one of the confined, and would let
// them trace it.
type Fence struct {
	work chan func()
	view *view
}

// New confines a fresh thread to p, as the file system now stands.
func New(p Policy) (*Fence, error) {
	abi, err := usableABI(p.MaxABI)
	if err != nil {
		return nil, err
	}
	if p.LookOnly {
		p.Network, p.Sockets = false, nil
	}
	f := &Fence{work: make(chan func()), view: newView(p.Write)}
	rules, err := newRuleset(abi)
	if err != nil {
		return nil, err
	}
	defer rules.close()
	if err := rules.grantPolicy(p, f.view); err != nil {
		return nil, err
	}

	go f.serve(make(chan struct{}))
	filter := filter{Policy: p, scoped: abi >= scopedABI}
	var listener int
	f.Do(func() { listener, err = confineThread(rules, filter) })
	if err != nil {
		f.Close()
		return nil, err
	}
	if filter.brokered() {
		go broker{listener: listener, policy: p, writable: f.view.trusted(p.Write), calls: attributeCalls()}.serve()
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
