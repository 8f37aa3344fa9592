package turn

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"
	"time"
)

// Prune removes the conversations and the attachments that are older than the retention.
func (e *Engine) Prune(ctx context.Context, now time.Time) error {
	g := e.newest().Config.Gateway
	return errors.Join(e.Store.Prune(ctx, now, g.Retention), pruneAttachments(g.Workspace, now.Add(-g.Retention)))
}

func pruneAttachments(workspace string, before time.Time) error {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	folders, err := fs.ReadDir(root.FS(), attachmentsDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		_, notOurs := strconv.ParseInt(folder.Name(), 10, 64)
		if info, gone := folder.Info(); notOurs == nil && gone == nil && info.IsDir() && info.ModTime().Before(before) {
			err = errors.Join(err, root.RemoveAll(path.Join(attachmentsDir, folder.Name())))
		}
	}
	return err
}
