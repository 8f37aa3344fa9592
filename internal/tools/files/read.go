package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	markerRoom = 200    // of a result, kept for the note that says where it was cut
	maxEntries = 50_000 // that one listing sorts
)

// ReadArgs are the arguments of read_file.
type ReadArgs struct {
	Path   string `json:"filepath"`
	Offset int    `json:"offset"` // the first line, from 1
	Limit  int    `json:"limit"`  // zero: as many lines as fit
}

// Read returns lines of a text file, and how to go on if there are more.
func (w *Workspace) Read(ctx context.Context, a ReadArgs) (string, error) {
	return inTree(w, func(t tree) (string, error) {
		file, _, err := t.openRegular(a.Path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		room := w.MaxResult - markerRoom
		text := transform.NewReader(cancellable{ctx, file}, unicode.BOMOverride(transform.Nop))
		lines := bufio.NewReaderSize(text, room)
		first := max(a.Offset, 1)
		if skipped, err := skipLines(lines, first-1); errors.Is(err, io.EOF) {
			return "", fmt.Errorf("%s ends by line %d; use a smaller offset", a.Path, skipped+1)
		} else if err != nil {
			return "", err
		}
		var out []byte
		for n := first; ; n++ {
			line, err := lines.ReadSlice('\n')
			switch {
			case bytes.IndexByte(line, 0) >= 0:
				return "", fmt.Errorf("%s is not a text file", a.Path)
			case len(line) > 0 && n > first && (n-first == a.Limit || len(out)+len(line) >= room):
				return fmt.Sprintf("%s[cut: the file goes on; continue with offset=%d]", out, n), nil
			case errors.Is(err, bufio.ErrBufferFull):
				return fmt.Sprintf("%s\n[cut: line %d is too long to show; the next is offset=%d]", line, n, n+1), nil
			case errors.Is(err, io.EOF):
				return string(append(out, line...)), nil
			case err != nil:
				return "", err
			}
			out = append(out, line...)
		}
	})
}

func skipLines(r *bufio.Reader, n int) (skipped int, err error) {
	for skipped < n {
		if _, err := r.ReadSlice('\n'); err == nil {
			skipped++
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return skipped, err
		}
	}
	return skipped, nil
}

// cancellable stops a long read when its context ends.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}

// ListArgs are the arguments of list_files.
type ListArgs struct {
	Directory string `json:"directory"`
	Pattern   string `json:"pattern"`
}

// List returns the entries of one folder, a line each, in order of name.
func (w *Workspace) List(ctx context.Context, a ListArgs) (string, error) {
	if _, err := filepath.Match(a.Pattern, ""); err != nil || strings.Contains(a.Pattern, "/") {
		return "", fmt.Errorf("pattern %q must match names within one folder, such as *.log", a.Pattern)
	}
	return inTree(w, func(t tree) (string, error) {
		inside, err := t.target(a.Directory)
		if err != nil {
			return "", err
		}
		dir, err := t.OpenFile(inside, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return "", err
		}
		defer dir.Close()
		names, err := matchingNames(ctx, dir, a.Pattern)
		if err != nil {
			return "", err
		}
		var out strings.Builder
		for i, name := range names {
			line := t.describe(filepath.Join(inside, name))
			if out.Len()+len(line) > w.MaxResult-markerRoom {
				return fmt.Sprintf("%s[cut: %d more entries; narrow the list with pattern]", &out, len(names)-i), nil
			}
			out.WriteString(line)
		}
		if out.Len() == 0 {
			return "No files.", nil
		}
		return out.String(), nil
	})
}

func matchingNames(ctx context.Context, dir *os.File, pattern string) ([]string, error) {
	var names []string
	for ctx.Err() == nil {
		batch, err := dir.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		for _, name := range batch {
			if matched, _ := filepath.Match(pattern, name); matched || pattern == "" {
				names = append(names, name)
			}
		}
		if len(names) > maxEntries {
			return nil, fmt.Errorf("more than %d entries match; narrow the list with pattern", maxEntries)
		}
	}
	slices.Sort(names)
	return names, ctx.Err()
}

// describe returns a listing's line for path, or nothing if it is private or gone.
func (t tree) describe(path string) string {
	info, err := t.Lstat(path)
	if err != nil || t.isPrivate(path, info) {
		return ""
	}
	name := info.Name()
	if strings.ContainsAny(name, "\r\n\t") {
		name = fmt.Sprintf("%q", name)
	}
	switch {
	case info.IsDir():
		return name + "/\n"
	case isLink(info):
		return name + "\tlink\n"
	case !info.Mode().IsRegular():
		return name + "\tspecial file\n"
	}
	return fmt.Sprintf("%s\t%d bytes\n", name, info.Size())
}

// Open opens for reading a file that has at most limit bytes, and returns how many it has.
func (w *Workspace) Open(path string, limit int64) (file *os.File, size int64, err error) {
	file, err = inTree(w, func(t tree) (*os.File, error) {
		opened, info, err := t.openRegular(path)
		if err != nil {
			return nil, err
		}
		if info.Size() > limit {
			opened.Close()
			return nil, fmt.Errorf("%s has %d bytes, over the limit of %d here", path, info.Size(), limit)
		}
		size = info.Size()
		return opened, nil
	})
	return file, size, err
}
