package sshdtest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
)

// The account that is made up under root.
const (
	madeUpName = "deploy"
	madeUpID   = 64222
)

// account is who sshd runs as, and so the only one who can log in.
type account struct {
	name string
	// inside takes work to the one thread that sees the made-up account. It is nil for the current user.
	inside chan func()
	close  func()
}

func newAccount(dir, home, shell string) (*account, error) {
	if os.Geteuid() != 0 {
		me, err := user.Current()
		if err != nil {
			return nil, err
		}
		return &account{name: me.Username, close: func() {}}, nil
	}
	passwd, group := filepath.Join(dir, "passwd"), filepath.Join(dir, "group")
	users := fmt.Sprintf("root:*:0:0::/root:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n%s:*:%d:%[2]d::%s:%s\n",
		madeUpName, madeUpID, home, cmp.Or(shell, "/bin/sh"))
	groups := fmt.Sprintf("root:*:0:\n%s:*:%d:\n", madeUpName, madeUpID)
	if err := errors.Join(os.WriteFile(passwd, []byte(users), 0o644), os.WriteFile(group, []byte(groups), 0o644)); err != nil {
		return nil, err
	}

	a := &account{name: madeUpName, inside: make(chan func())}
	a.close = sync.OnceFunc(func() { close(a.inside) })
	entered := make(chan error)
	go onOwnThread(func() {
		entered <- overlay(map[string]string{"/etc/passwd": passwd, "/etc/group": group})
		for work := range a.inside {
			work()
		}
	})
	if err := <-entered; err != nil {
		a.close()
		return nil, fmt.Errorf("%w: under root it needs a mount namespace: %w", ErrMissing, err)
	}
	return a, nil
}

// onOwnThread runs f on a thread that ends with it. That must not be the main thread, which /proc/self describes.
func onOwnThread(f func()) {
	runtime.LockOSThread()
	if !onMainThread() {
		f()
		return
	}
	defer runtime.UnlockOSThread()
	moved := make(chan struct{})
	go onOwnThread(func() {
		close(moved)
		f()
	})
	<-moved
}

// start starts cmd as the account.
func (a *account) start(cmd *exec.Cmd) error {
	if a.inside == nil {
		return cmd.Start()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: madeUpID, Gid: madeUpID}}
	started := make(chan error)
	a.inside <- func() { started <- cmd.Start() }
	return <-started
}

// own gives a file to the account.
func (a *account) own(file string) error {
	if a.inside == nil {
		return nil
	}
	return os.Chown(file, madeUpID, madeUpID)
}
