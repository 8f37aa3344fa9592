package files

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	maxEdit = 8 << 20
	maxCopy = 1 << 30
)

// WriteArgs are the arguments of write_file.
type WriteArgs struct {
	Path    string `json:"filepath"`
	Content string `json:"content"`
}

// Write creates or replaces a file, and the folders above it.
func (w *Workspace) Write(_ context.Context, a WriteArgs) (string, error) {
	w.editing.Lock()
	defer w.editing.Unlock()
	return inTree(w, func(t tree) (string, error) {
		return fmt.Sprintf("Wrote %d bytes to %s.", len(a.Content), a.Path),
			t.replace(a.Path, strings.NewReader(a.Content), 0o666)
	})
}

// replace puts content at path in one step, so that a failure leaves the old
// file whole. A new file gets mode, less the umask; an old one keeps its mode and owner.
func (t tree) replace(path string, content io.Reader, mode fs.FileMode) error {
	inside, err := t.target(path)
	if err != nil {
		return err
	}
	old, _ := t.Lstat(inside)
	if old != nil {
		if err := requireRegular(path, old); err != nil {
			return err
		}
		if mode = old.Mode().Perm(); mode&0o200 == 0 {
			return fmt.Errorf("%s is read-only", path)
		}
	}
	if err := t.MkdirAll(filepath.Dir(inside), 0o777); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(inside), ".gateway-"+rand.Text())
	file, err := t.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return &fs.PathError{Path: path, Err: errors.Unwrap(err)}
	}
	defer func() { _ = t.Remove(draft) }() // gone already, unless something failed
	_, err = io.Copy(file, content)
	if old != nil {
		if owner, ok := old.Sys().(*syscall.Stat_t); ok {
			_ = file.Chown(int(owner.Uid), int(owner.Gid)) // as far as this user may
		}
		err = errors.Join(err, file.Chmod(mode))
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return t.Rename(draft, inside)
}

// EditArgs are the arguments of edit_file.
type EditArgs struct {
	Path       string `json:"filepath"`
	Old        string `json:"old_string"`
	New        string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all"`
}

// Edit replaces text that occurs exactly once, or else every occurrence if asked.
func (w *Workspace) Edit(_ context.Context, a EditArgs) (string, error) {
	w.editing.Lock()
	defer w.editing.Unlock()
	return inTree(w, func(t tree) (string, error) {
		_, text, n, err := t.edited(a)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("Replaced %d occurrence(s) in %s.", n, a.Path), t.replace(a.Path, strings.NewReader(text), 0o666)
	})
}

// edited returns a file as it is and as an edit would leave it, and in how many places it would change.
func (t tree) edited(a EditArgs) (old []byte, text string, n int, err error) {
	if old, err = t.readWhole(a.Path); err != nil {
		return nil, "", 0, err
	}
	text = string(old)
	// Models write \n whatever the file has.
	if lines := strings.Count(text, "\n"); lines > 0 && lines == strings.Count(text, "\r\n") {
		crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		a.Old, a.New = crlf.Replace(a.Old), crlf.Replace(a.New)
	}
	switch n = strings.Count(text, a.Old); {
	case max(len(text), len(text)+n*(len(a.New)-len(a.Old))) > maxEdit:
		err = fmt.Errorf("%s is, or would become, larger than the %d MiB that can be edited", a.Path, maxEdit>>20)
	case n == 0:
		err = fmt.Errorf("old_string is not in %s; read the file and copy the text exactly", a.Path)
	case n > 1 && !a.ReplaceAll:
		err = fmt.Errorf("old_string occurs %d times in %s; include more of the text around it, or set replace_all", n, a.Path)
	default:
		text = strings.ReplaceAll(text, a.Old, a.New)
	}
	return old, text, n, err
}

// readWhole reads a file, or one byte more of it than can be edited.
func (t tree) readWhole(path string) ([]byte, error) {
	file, _, err := t.openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxEdit+1))
}

// TransferArgs are the arguments of copy_file and move_file.
type TransferArgs struct {
	Source      string `json:"src"`
	Destination string `json:"dst"`
	Overwrite   bool   `json:"overwrite"`
}

// destination returns where a copy or move lands: in dst, if that is a folder.
func (t tree) destination(a TransferArgs) (string, error) {
	inside, err := t.target(a.Destination)
	if err != nil {
		return "", err
	}
	if info, err := t.Lstat(inside); err == nil && info.IsDir() || strings.HasSuffix(a.Destination, "/") {
		if inside, err = t.target(filepath.Join(inside, filepath.Base(a.Source))); err != nil {
			return "", err
		}
	}
	if _, err := t.Lstat(inside); err == nil && !a.Overwrite {
		return "", fmt.Errorf("%s already exists; choose another name, or set overwrite", inside)
	}
	return inside, nil
}

// Copy copies one file.
func (w *Workspace) Copy(ctx context.Context, a TransferArgs) (string, error) {
	return inTree(w, func(t tree) (string, error) {
		file, info, err := t.openRegular(a.Source)
		if err != nil {
			return "", err
		}
		defer file.Close()
		if info.Size() > maxCopy {
			return "", fmt.Errorf("%s is larger than the %d GiB that can be copied", a.Source, maxCopy>>30)
		}
		to, err := t.destination(a)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("Copied %s to %s.", a.Source, to),
			t.replace(to, cancellable{ctx, io.LimitReader(file, info.Size())}, info.Mode().Perm())
	})
}

// Move renames a file, a link or a folder.
func (w *Workspace) Move(_ context.Context, a TransferArgs) (string, error) {
	return inTree(w, func(t tree) (string, error) {
		from, err := t.entry(a.Source)
		if err != nil {
			return "", err
		}
		if _, err := t.Lstat(from); err != nil {
			return "", err
		}
		to, err := t.destination(a)
		if err != nil {
			return "", err
		}
		for _, path := range []string{from, to} {
			if t.holdsPrivate(path) {
				return "", fmt.Errorf("%s: %w", path, errPrivate)
			}
		}
		if err := t.MkdirAll(filepath.Dir(to), 0o777); err != nil {
			return "", err
		}
		return fmt.Sprintf("Moved %s to %s.", a.Source, to), t.Rename(from, to)
	})
}

// DeleteArgs are the arguments of delete_file.
type DeleteArgs struct {
	Path string `json:"filepath"`
}

// Delete removes a file, a link or an empty folder.
func (w *Workspace) Delete(_ context.Context, a DeleteArgs) (string, error) {
	return inTree(w, func(t tree) (string, error) {
		inside, err := t.entry(a.Path)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("Deleted %s.", a.Path), t.Remove(inside)
	})
}
