package skills

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gateway/config"
	"gateway/internal/tools"
	"gateway/internal/tools/files"
)

var (
	errWritable = errors.New("commands can write there, and so could give the model instructions; move it out of the workspace and sandbox.write")
	errSecret   = errors.New("by its name, it is or leads to a file of secrets")
	errNotText  = errors.New("it is not text")
)

// folder is base/path, where no link may lead out of base.
type folder struct {
	cfg        *config.Config
	base, path string
}

// open returns a folder within f, out of which no link is followed.
func (f folder) open(sub string) (*os.Root, error) {
	root, err := os.OpenRoot(f.base)
	for _, step := range []string{f.path, sub} {
		if err != nil {
			break
		}
		outer := root
		root, err = outer.OpenRoot(step)
		outer.Close()
	}
	return root, plain(err)
}

func (f folder) list() ([]fs.DirEntry, error) {
	root, err := f.open(".")
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return fs.ReadDir(root.FS(), ".")
}

// read returns the text of a file within the folder sub.
func (f folder) read(sub, name string) (string, error) {
	root, err := f.open(sub)
	if err != nil {
		return "", err
	}
	defer root.Close()
	data, err := config.ReadFileIn(root, name)
	if err != nil {
		return "", plain(err)
	}
	dir := filepath.Join(f.base, f.path, sub)
	path := filepath.Join(dir, name)
	target, _ := config.Relative(config.Resolve(dir), config.Resolve(path))
	switch text := string(data); {
	case !f.cfg.Interactive() && tools.Writable(f.cfg, path):
		return "", errWritable
	case files.LooksSecret(target):
		return "", errSecret
	case strings.Contains(text, "\x00"):
		return "", errNotText
	default:
		return strings.ToValidUTF8(text, "\ufffd"), nil
	}
}

// plain drops the path from err, and puts the refusal of [os.Root], which has no type, in a reader's words.
func plain(err error) error {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	switch {
	case !ok:
		return err
	case pathErr.Err.Error() == "path escapes from parent":
		return errors.New("its path or a link leads out of its folder; keep a copy there instead")
	}
	return pathErr.Err
}
