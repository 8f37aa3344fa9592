package docker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"gateway/shell"
	"gateway/shell/box"
)

const (
	cacheRepository = "gateway-environment"
	cacheLabel      = "gateway_cache"
	maxDigestFiles  = 200_000
)

// snapshot names the image that holds a stage. A stage with nothing to do has the image of the one before.
func (b *runner) snapshot(stage box.Stage) string {
	s := b.spec
	switch {
	case stage == box.Ready && len(s.Setup) > 0:
		return cacheRepository + ":" + box.Hash(b.base, b.user, s.Environment, b.mounts)
	case s.HasPackages() || b.user != rootUser:
		return cacheRepository + ":" + box.Hash(b.base, b.user, s.Apt, s.Pip, s.Env)
	}
	return b.base
}

func (b *runner) Stage() box.Stage { return b.stage }

func (b *runner) Advance(ctx context.Context, reached box.Stage) error {
	b.stage = reached
	if reached == box.Ready {
		// An image holds no mounts. If setup wrote to one, it has to run again next time.
		if b.files == "" || b.files != digest(b.mounts) {
			return nil
		}
		return b.commit(ctx, reached)
	}
	if err := b.addUser(ctx); err != nil {
		return err
	}
	if err := b.commit(ctx, reached); err != nil {
		return err
	}
	if err := b.engine.remove(ctx, b.current); err != nil {
		return err
	}
	return b.startWorker(ctx, b.snapshot(reached))
}

// addUserScript gives $1, a uid:gid, a name, a home, and the folders that pip, npm and their kin install into.
const addUserScript = `set -e
grep -qs "^[^:]*:[^:]*:${1%:*}:" /etc/passwd || echo "gateway:x:$1::$2:/bin/sh" >>/etc/passwd
grep -qs "^[^:]*:[^:]*:${1#*:}:" /etc/group || echo "gateway:x:${1#*:}:" >>/etc/group
mkdir -p "$2" /usr/local/bin /opt
find "$2" /usr/local /opt -type d -exec chown "$1" {} +`

func (b *runner) addUser(ctx context.Context) error {
	if b.user == rootUser {
		return nil
	}
	var out strings.Builder
	exit, err := b.Exec(ctx, shell.Command{Script: addUserScript, Args: []string{b.user, home}, Dir: "/", Timeout: 10 * time.Minute, Output: &out})
	if err != nil {
		return fmt.Errorf("adding the gateway's user to the image: %s", err.Error())
	}
	if exit.Code != 0 {
		return fmt.Errorf("adding the gateway's user to the image: exit code %d: %.500s", exit.Code, out.String())
	}
	return nil
}

func (b *runner) commit(ctx context.Context, stage box.Stage) error {
	repository, tag, _ := strings.Cut(b.snapshot(stage), ":")
	query := url.Values{"container": {b.current}, "repo": {repository}, "tag": {tag}, "changes": {"LABEL " + cacheLabel + "=true"}}
	answer, err := b.engine.Stream(ctx, "/commit?"+query.Encode(), "application/json", []byte("{}"))
	if err != nil {
		return fmt.Errorf("saving the image: %w", err)
	}
	return answer.Close()
}

// digest changes when anything in a writable mount does. It is empty if they hold too much to tell.
func digest(mounts []mount) string {
	h, seen := sha256.New(), 0
	for _, m := range mounts {
		if m.ReadOnly {
			continue
		}
		err := filepath.WalkDir(m.Source, func(path string, d fs.DirEntry, err error) error {
			if seen++; err != nil || seen > maxDigestFiles {
				return fs.ErrInvalid
			}
			info, err := d.Info()
			if err == nil {
				fmt.Fprintln(h, path, info.Mode(), info.Size(), info.ModTime().UnixNano())
			}
			return err
		})
		if err != nil {
			return ""
		}
	}
	return string(h.Sum(nil))
}
