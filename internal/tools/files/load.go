package files

import (
	"fmt"
	"io"
)

// Load returns the bytes of a file that has at most limit of them.
func (w *Workspace) Load(path string, limit int64) (data []byte, err error) {
	_, err = w.with(func(t tree) (string, error) {
		file, info, err := t.openRegular(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		if info.Size() > limit {
			return "", fmt.Errorf("%s has %d bytes, over the limit of %d here", path, info.Size(), limit)
		}
		data, err = io.ReadAll(io.LimitReader(file, limit))
		return "", err
	})
	return data, err
}
