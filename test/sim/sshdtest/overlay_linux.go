package sshdtest

import "syscall"

// overlay gives the calling thread and its children a mount namespace in which each path shows another file.
func overlay(files map[string]string) error {
	if err := syscall.Unshare(syscall.CLONE_NEWNS); err != nil {
		return err
	}
	// Without this, the mounts below could reach the machine's own namespace.
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SLAVE, ""); err != nil {
		return err
	}
	for path, file := range files {
		if err := syscall.Mount(file, path, "", syscall.MS_BIND, ""); err != nil {
			return err
		}
	}
	return nil
}

func onMainThread() bool { return syscall.Gettid() == syscall.Getpid() }
