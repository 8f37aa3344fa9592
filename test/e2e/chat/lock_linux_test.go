package chat_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"gateway/test/rig"
)

func TestAStartOutwaitsALockThatIsAboutToGo(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	r.Daemon.Kill()
	path := filepath.Join(r.State, "lock")
	lock := flock.New(path)
	r.Must(lock.Lock())
	defer lock.Close()
	// A daemon closes the file each time that it finds it locked.
	closes, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	r.Must(err)
	defer unix.Close(closes)
	_, err = unix.InotifyAddWatch(closes, path, unix.IN_CLOSE)
	r.Must(err)

	r.Launch()
	_, err = unix.Read(closes, make([]byte, 4096))
	r.Must(errors.Join(err, lock.Unlock()))
	r.AwaitLog("gateway is ready")
}
