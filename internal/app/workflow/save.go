package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"gateway/config"
	"gateway/config/secret"
)

// refuseMask keeps what an agent wrote in place of a secret from being run or saved as if it were the value.
func refuseMask(texts ...string) error {
	if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, secret.Masked) }) {
		return errors.New("the text holds " + secret.Masked + ", which agents see in place of a secret; have a command pass the real value on")
	}
	return nil
}

// SaveAnswer writes an agent's answer to a file within GATEWAY_PROJECT_ROOT, which defaults to
// the current folder. A path that leads outside, even by a link, is skipped with a warning.
func SaveAnswer(cfg *config.Config, path, answer string, warn func(string)) error {
	if err := refuseMask(answer); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return save(cfg, path, answer, warn)
}

// save is [SaveAnswer] for text that has not been masked.
func save(cfg *config.Config, path, text string, warn func(string)) error {
	dir, err := realPath(cmp.Or(cfg.Getenv("PROJECT_ROOT"), "."))
	if err != nil {
		return fmt.Errorf("cannot use the project root: %w", err)
	}
	target, err := realPath(path)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	name, ok := config.Relative(dir, target)
	if !ok {
		warn("⚠️ Output path outside project root: " + path)
		return nil
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if err := writeWithin(dir, name, text); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// writeWithin holds even if a link appears after the path was resolved.
func writeWithin(dir, name, text string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NONBLOCK, 0o644) // a FIFO must not hang the open
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

// realPath makes path absolute and follows its links, also those to files that do not exist yet.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	for range 40 {
		resolved, err := filepath.EvalSymlinks(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return resolved, err
		}
		parent, err := realPath(filepath.Dir(path))
		if err != nil {
			return "", err
		}
		path = filepath.Join(parent, filepath.Base(path))
		link, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // it is no link, and is yet to be made
		}
		path = within(parent, link)
	}
	return "", syscall.ELOOP
}
