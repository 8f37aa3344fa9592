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
	Summary string // one line, which names files by where their paths lead
	Diff    string // unified; empty where the summary says it all
	Secret  bool   // it touches a file of secrets
	// Before identifies the files and their present content. If it differs when the call is about to run, the
	// approver has seen another change than the one that would be made.
	Before string
}

// PreviewWrite says what [Workspace.Write] would do.
func (w *Workspace) PreviewWrite(a WriteArgs) (Change, error) {
	return inTree(w, func(t tree) (Change, error) {
		inside, err := t.target(a.Path)
		if err != nil {
			return Change{}, err
		}
		old, err := t.readWhole(a.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return Change{Summary: "Create " + inside, Diff: unified(nil, a.Content), Before: inside, Secret: t.secret(a.Path)}, nil
		} else if err != nil {
			return Change{}, err
		}
		c := Change{Summary: "Replace " + inside, Before: fingerprint(inside, old), Secret: t.secret(a.Path)}
		if showable(a.Path, old) {
			c.Diff = unified(old, a.Content)
		}
		if !showable(a.Path, old) || len(c.Diff) > maxDiff {
			c.Summary, c.Diff = "Replace all that is in "+inside, unified(nil, a.Content)
		}
		return c, nil
	})
}

// PreviewEdit says what [Workspace.Edit] would do.
func (w *Workspace) PreviewEdit(a EditArgs) (Change, error) {
	return inTree(w, func(t tree) (Change, error) {
		inside, err := t.target(a.Path)
		if err != nil {
			return Change{}, err
		}
		old, text, n, err := t.edited(a)
		c := Change{Summary: "Edit " + inside, Before: fingerprint(inside, old), Secret: t.secret(a.Path)}
		switch {
		case old != nil && LooksSecret(a.Path):
			// To say whether the text is there, or how often, would let a model guess at a secret unasked.
			if a.ReplaceAll {
				c.Summary += ", wherever this text is"
			}
		case err != nil:
			return Change{}, err
		default:
			if showable(a.Path, old) {
				if c.Diff = unified(old, text); len(c.Diff) <= maxDiff {
					return c, nil
				}
			}
			c.Summary += fmt.Sprintf(", in %d place(s)", n)
		}
		c.Diff = unified([]byte(a.Old+"\n"), a.New+"\n")
		return c, nil
	})
}

// PreviewCopy says what [Workspace.Copy] would do.
func (w *Workspace) PreviewCopy(a TransferArgs) (Change, error) {
	return w.previewTransfer("Copy", tree.target, a)
}

// PreviewMove says what [Workspace.Move] would do.
func (w *Workspace) PreviewMove(a TransferArgs) (Change, error) {
	return w.previewTransfer("Move", tree.entry, a)
}

func (w *Workspace) previewTransfer(verb string, locate func(tree, string) (string, error), a TransferArgs) (Change, error) {
	return inTree(w, func(t tree) (Change, error) {
		from, err := locate(t, a.Source)
		if err != nil {
			return Change{}, err
		}
		to, err := t.destination(a)
		if err != nil {
			return Change{}, err
		}
		c := Change{Summary: fmt.Sprintf("%s %s to %s", verb, from, to), Before: fmt.Sprintf("%q %q", from, to) + t.stamp(to)}
		c.Secret = t.secret(a.Source) || t.secret(from) || t.secret(to)
		if _, err := t.Lstat(to); err == nil {
			c.Summary += ", replacing that file"
		}
		return c, nil
	})
}

// PreviewDelete says what [Workspace.Delete] would do.
func (w *Workspace) PreviewDelete(a DeleteArgs) (Change, error) {
	return inTree(w, func(t tree) (Change, error) {
		inside, err := t.entry(a.Path)
		if err == nil {
			_, err = t.Lstat(inside)
		}
		return Change{Summary: "Delete " + inside, Before: inside, Secret: t.secret(a.Path)}, err
	})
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

func fingerprint(inside string, content []byte) string {
	return fmt.Sprintf("%s\x00%x", inside, sha256.Sum256(content))
}

// unified returns the hunks alone, since the summary names the file.
func unified(old []byte, text string) string {
	_, hunks, _ := strings.Cut(string(diff.Diff("old", old, "new", []byte(text))), "+++ new\n")
	return strings.TrimSuffix(hunks, "\n")
}
