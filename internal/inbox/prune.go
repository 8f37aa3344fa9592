package inbox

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
func (in *Inbox) Prune(ctx context.Context, now time.Time) error {
	g := in.Current.Newest().Config.Gateway
	return errors.Join(in.Store.Prune(ctx, now, g.Retention), pruneAttachments(g.Workspace, now.Add(-g.Retention)))
}

func pruneAttachments(workspace string, before time.Time) error {
	root, err := os.OpenRoot(workspace)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	folders, err := fs.ReadDir(root.FS(), attachmentsDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		if _, err := strconv.ParseInt(folder.Name(), 10, 64); err != nil {
			continue // not named for a turn, so not ours
		}
		if info, statErr := folder.Info(); statErr == nil && info.IsDir() && info.ModTime().Before(before) {
			err = errors.Join(err, root.RemoveAll(path.Join(attachmentsDir, folder.Name())))
		}
	}
	return err
}
