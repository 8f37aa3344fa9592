package files

import (
	"fmt"
	"os"
)

// Open opens for reading a file that has at most limit bytes, and returns how many it has.
func (w *Workspace) Open(path string, limit int64) (file *os.File, size int64, err error) {
	_, err = w.with(func(t tree) (string, error) {
		opened, info, err := t.openRegular(path)
		if err != nil {
			return "", err
		}
		if info.Size() > limit {
			opened.Close()
			return "", fmt.Errorf("%s has %d bytes, over the limit of %d here", path, info.Size(), limit)
		}
		file, size = opened, info.Size()
		return "", nil
	})
	return file, size, err
}
