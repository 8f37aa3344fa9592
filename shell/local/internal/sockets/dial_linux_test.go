package sockets

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Many clients connect without blocking and then go back to it, while the keeper still awaits the outcome.
func TestAwaitingLeavesTheCommandsModeAlone(t *testing.T) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	var over atomic.Bool
	go func() {
		defer over.Store(true)
		for range 20_000 {
			awaitOutcome(&kept{fd: fd, ctx: t.Context()}, 0)
		}
	}()
	changed := false
	for !over.Load() {
		changed = changed || !blocks(fd)
	}
	if changed {
		t.Error("the socket stopped blocking")
	}
}

// A socket with a full buffer looks like one that is still connecting.
func TestAwaitingLastsUntilTheOutcome(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(pair[0])
	defer unix.Close(pair[1])
	buffer := make([]byte, 4<<20)
	for err == nil {
		_, err = unix.Write(pair[0], buffer)
	}
	const moment = 20 * time.Millisecond
	k := &kept{fd: pair[0], ctx: t.Context()}
	abandoned, cancel := context.WithTimeout(t.Context(), 2*moment)
	defer cancel()

	awaitOutcome(k, moment)
	awaitOutcome(&kept{fd: k.fd, ctx: abandoned}, 0)
	if abandoned.Err() == nil {
		t.Error("it returned before the socket was abandoned")
	}
	drained := make(chan struct{})
	time.AfterFunc(moment, func() {
		defer close(drained)
		_, _ = unix.Read(pair[1], buffer)
	})
	awaitOutcome(k, 0)
	if state := readiness(k.fd); state != unix.POLLOUT {
		t.Errorf("it returned with the socket in state %#x", state)
	}
	<-drained
}
