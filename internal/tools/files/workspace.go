// Package files does the work of the built-in file tools.
//
// Start at [Workspace]. No path leads out of it, by ".." or by a link, nor to a
// private file inside it. Results and errors are written for a model to read.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"gateway/config"
)

// AttachmentsDir is in the workspace, and has a folder for each turn that came with files.
const AttachmentsDir = "chat-attachments"

// Workspace is the folder that file tools work in. It is safe for concurrent use.
type Workspace struct {
	Dir       string
	Private   []string // files and folders to refuse, where they lie inside Dir
	Home      string   // whose dot-files and dot-folders are refused too, if Dir holds it
	MaxResult int      // in bytes

	editing sync.Mutex
}

var (
	errOutside = errors.New("outside the workspace; use a path inside it")
	errPrivate = errors.New("may hold settings or secrets, which tools may not touch")
)

// tree is the workspace for the length of one call.
type tree struct {
	*os.Root
	private []private
}

type private struct {
	path string      // relative to the workspace
	info fs.FileInfo // nil if it does not exist yet
}

// inTree runs do on the open workspace, and words its error for the model.
func inTree[T any](w *Workspace, do func(tree) (T, error)) (none T, _ error) {
	_ = os.MkdirAll(w.Dir, 0o700) // it may have been deleted; a failure shows below
	root, err := os.OpenRoot(config.Resolve(w.Dir))
	if err != nil {
		return none, fmt.Errorf("cannot open the workspace: %w", err)
	}
	defer root.Close()
	t := tree{Root: root}
	for _, path := range slices.Concat(w.Private, w.dotFiles(root.Name())) {
		info, _ := os.Stat(path)
		// Both the name and, if that is a link, what it leads to.
		for _, form := range []string{resolveParent(path), config.Resolve(path)} {
			if inside, ok := config.Relative(root.Name(), form); ok {
				t.private = append(t.private, private{inside, info})
			}
		}
	}
	result, err := do(t)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		path := strings.TrimPrefix(failure.Path, root.Name()+string(filepath.Separator))
		return none, fmt.Errorf("%s: %w", path, failure.Err)
	}
	return result, err
}

// dotFiles lists where programs keep their keys in the home, if that lies
// within dir. A command there could read them too, but only once approved.
func (w *Workspace) dotFiles(dir string) []string {
	if w.Home == "" || !config.Within(dir, config.Resolve(w.Home)) {
		return nil
	}
	entries, _ := os.ReadDir(w.Home) // a home that cannot be listed is not this user's
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(w.Home, entry.Name()))
		}
	}
	return paths
}

// resolveParent follows the links above path, but not path itself.
func resolveParent(path string) string {
	return filepath.Join(config.Resolve(filepath.Dir(path)), filepath.Base(path))
}

// target returns the place in the workspace that path leads to.
func (t tree) target(path string) (string, error) { return t.locate(path, config.Resolve) }

// entry is like target, but a link at the end of path stands for itself.
func (t tree) entry(path string) (string, error) { return t.locate(path, resolveParent) }

// locate follows links itself in order to recognise private files. Keeping
// inside the workspace does not rest on it: every access goes through os.Root.
func (t tree) locate(path string, resolve func(string) string) (string, error) {
	if len(path) > maxPath {
		return "", fmt.Errorf("the path is longer than %d bytes", maxPath)
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		return "", fmt.Errorf("%s: %w", path, errOutside)
	}
	absolute := filepath.Clean(path)
	if !filepath.IsAbs(path) {
		absolute = filepath.Join(t.Name(), path)
	}
	inside, ok := config.Relative(t.Name(), resolve(absolute))
	if !ok {
		return "", fmt.Errorf("%s: %w", path, errOutside)
	}
	for at := inside; ; at = filepath.Dir(at) {
		info, _ := t.Lstat(at)
		if t.isPrivate(at, info) {
			return "", fmt.Errorf("%s: %w", path, errPrivate)
		}
		if at != inside && isLink(info) {
			return "", fmt.Errorf("%s: %s is a broken link", path, at)
		}
		if at == "." {
			return inside, nil
		}
	}
}

const maxPath = 4096

func isLink(info fs.FileInfo) bool { return info != nil && info.Mode()&fs.ModeSymlink != 0 }

// isPrivate also compares identity, which sees through hard links, and ignores
// case, as some file systems do.
func (t tree) isPrivate(path string, info fs.FileInfo) bool {
	for _, p := range t.private {
		if strings.EqualFold(p.path, path) || os.SameFile(p.info, info) {
			return true
		}
	}
	return false
}

// holdsPrivate reports whether a private path lies below dir.
func (t tree) holdsPrivate(dir string) bool {
	for _, p := range t.private {
		if config.Within(strings.ToLower(dir), strings.ToLower(p.path)) {
			return true
		}
	}
	return false
}

// openRegular opens an ordinary file to read. It never waits, as opening a FIFO would.
func (t tree) openRegular(path string) (*os.File, fs.FileInfo, error) {
	inside, err := t.target(path)
	if err != nil {
		return nil, nil, err
	}
	if LooksSecret(inside) && !LooksSecret(path) { // policy and approvers go by the name in the call
		return nil, nil, fmt.Errorf("%s leads to %s, which may hold secrets; give that path instead", path, inside)
	}
	file, err := t.OpenFile(inside, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil {
		err = requireRegular(path, info)
	}
	// It may have been swapped since it was located, or lie too deep for its link to be followed then.
	if entry, _ := t.Lstat(inside); err == nil && (isLink(entry) || t.isPrivate(inside, info)) {
		err = fmt.Errorf("%s: %w", path, errPrivate)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func requireRegular(path string, info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name a file in it", path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not an ordinary file", path)
	}
	return nil
}
