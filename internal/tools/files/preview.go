package files

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"
)

// maxDiff is the longest diff that a person is asked to read.
const maxDiff = 16 << 10

// Change is what a call would do to the workspace, for its approver to read.
type Change struct {
	Summary string // one line
	Diff    string // unified; empty where the summary says it all
	Secret  bool   // it touches a file of secrets
	// Before stands for what the files now hold. While it is the same, so is the change.
	Before string
}

// PreviewWrite says what [Workspace.Write] would do.
func (w *Workspace) PreviewWrite(a WriteArgs) (c Change, err error) {
	_, err = w.with(func(t tree) (string, error) {
		old, err := t.readWhole(a.Path)
		if errors.Is(err, fs.ErrNotExist) {
			c = Change{Summary: "Create " + a.Path, Diff: unified(nil, a.Content), Secret: t.secret(a.Path)}
			return "", nil
		} else if err != nil {
			return "", err
		}
		c = Change{Summary: "Replace " + a.Path, Before: fingerprint(old), Secret: t.secret(a.Path)}
		if showable(a.Path, old) {
			c.Diff = unified(old, a.Content)
		}
		if !showable(a.Path, old) || len(c.Diff) > maxDiff {
			c.Summary, c.Diff = "Replace all that is in "+a.Path, unified(nil, a.Content)
		}
		return "", nil
	})
	return c, err
}

// PreviewEdit says what [Workspace.Edit] would do.
func (w *Workspace) PreviewEdit(a EditArgs) (c Change, err error) {
	_, err = w.with(func(t tree) (string, error) {
		old, text, n, err := t.edited(a)
		if err != nil {
			return "", err
		}
		c = Change{Summary: "Edit " + a.Path, Before: fingerprint(old), Secret: t.secret(a.Path)}
		if showable(a.Path, old) {
			c.Diff = unified(old, text)
		}
		if !showable(a.Path, old) || len(c.Diff) > maxDiff {
			c.Summary, c.Diff = fmt.Sprintf("Edit %s, in %d place(s)", a.Path, n), unified([]byte(a.Old+"\n"), a.New+"\n")
		}
		return "", nil
	})
	return c, err
}

// PreviewTransfer returns a function that says what a copy or a move would do.
func (w *Workspace) PreviewTransfer(verb string) func(TransferArgs) (Change, error) {
	return func(a TransferArgs) (c Change, err error) {
		_, err = w.with(func(t tree) (string, error) {
			to, err := t.destination(a)
			if err != nil {
				return "", err
			}
			c = Change{Summary: fmt.Sprintf("%s %s to %s", verb, a.Source, to), Before: to + t.stamp(to)}
			c.Secret = t.secret(a.Source) || t.secret(to)
			if _, err := t.Lstat(to); err == nil {
				c.Summary += ", replacing that file"
			}
			return "", nil
		})
		return c, err
	}
}

// PreviewDelete says what [Workspace.Delete] would do.
func (w *Workspace) PreviewDelete(a DeleteArgs) (c Change, err error) {
	_, err = w.with(func(t tree) (string, error) {
		inside, err := t.entry(a.Path)
		if err == nil {
			_, err = t.Lstat(inside)
		}
		c = Change{Summary: "Delete " + a.Path, Before: inside, Secret: t.secret(a.Path)}
		return "", err
	})
	return c, err
}

// secret reports whether path, or what it leads to, is a file of secrets or a folder of them.
func (t tree) secret(path string) bool {
	inside, _ := t.target(path) // a path that leads nowhere is judged by its name
	return LooksSecret(path) || LooksSecret(inside) || LooksSecret(inside+"/file")
}

// stamp changes when a file that would be replaced does.
func (t tree) stamp(inside string) string {
	info, err := t.Lstat(inside)
	if err != nil {
		return ""
	}
	return fmt.Sprint(" ", info.Size(), info.ModTime().UnixNano())
}

// showable reports whether a file's own lines may go on a card.
func showable(path string, content []byte) bool {
	return !LooksSecret(path) && len(content) <= maxEdit && utf8.Valid(content) && bytes.IndexByte(content, 0) < 0
}

func fingerprint(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// unified returns the hunks alone, since the summary names the file.
func unified(old []byte, text string) string {
	_, hunks, _ := strings.Cut(string(diff.Diff("old", old, "new", []byte(text))), "+++ new\n")
	return strings.TrimSuffix(hunks, "\n")
}
