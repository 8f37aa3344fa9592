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

// packagedImage names the image that holds the packages and the gateway's user.
func (r *runner) packagedImage() string {
	if !r.Spec.HasPackages() && r.user == rootUser {
		return r.base
	}
	return cacheRepository + ":" + box.Hash(r.base, r.user, r.Spec.Apt, r.Spec.Pip, r.Spec.Npm, r.Spec.Env)
}

// readyImage names the image that also holds the result of setup.
func (r *runner) readyImage() string {
	if len(r.Spec.Setup) == 0 {
		return r.packagedImage()
	}
	return cacheRepository + ":" + box.Hash(r.base, r.user, r.Spec.Environment, r.mounts)
}

// addUserScript gives $1, a uid:gid, a name, a home, and the folders that pip, npm and their kin install into.
const addUserScript = `set -e
grep -qs "^[^:]*:[^:]*:${1%:*}:" /etc/passwd || echo "gateway:x:$1::$2:/bin/sh" >>/etc/passwd
grep -qs "^[^:]*:[^:]*:${1#*:}:" /etc/group || echo "gateway:x:${1#*:}:" >>/etc/group
mkdir -p "$2" /usr/local/bin /opt
find "$2" /usr/local /opt -type d -exec chown "$1" {} +`

func (r *runner) addUser(ctx context.Context) error {
	if r.user == rootUser {
		return nil
	}
	var out strings.Builder
	exit, err := r.Run(ctx, shell.Command{Script: addUserScript, Args: []string{r.user, home}, Dir: "/", Timeout: 10 * time.Minute, Output: &out})
	if err != nil {
		return fmt.Errorf("adding the gateway's user to the image: %s", err.Error())
	}
	if exit.Code != 0 {
		return fmt.Errorf("adding the gateway's user to the image: exit code %d: %.500s", exit.Code, out.String())
	}
	return nil
}

func (r *runner) commit(ctx context.Context, image string) error {
	repository, tag, _ := strings.Cut(image, ":")
	query := url.Values{"container": {r.current}, "repo": {repository}, "tag": {tag}, "changes": {"LABEL " + cacheLabel + "=true"}}
	answer, err := r.engine.Stream(ctx, "/commit?"+query.Encode(), "application/json", []byte("{}"))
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
