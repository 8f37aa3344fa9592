package config

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is the most that any source may hold.
const MaxFileSize = 1 << 20

var errTooLarge = errors.New("it is larger than 1 MiB")

// ReadFile reads a regular file of at most [MaxFileSize] as UTF-8 text with no
// byte order mark and with LF line ends, however an editor saved it.
func ReadFile(path string) ([]byte, error) {
	return readFile(os.OpenFile, path)
}

// ReadFileIn is [ReadFile] for a file within root. It follows no link out of there.
func ReadFileIn(root *os.Root, path string) ([]byte, error) {
	return readFile(root.OpenFile, path)
}

func readFile(open func(string, int, os.FileMode) (*os.File, error), path string) ([]byte, error) {
	f, err := open(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not hang the open
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("it is not a regular file")}
	}
	data, err := readText(f)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: path, Err: cause(err)}
	}
	return data, nil
}

func readText(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxFileSize {
		return nil, errTooLarge
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n")), err
}

// cause strips the path from err, for a message that names the file already.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// exists is true for a dangling link too, so that reading it reports the fault.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
