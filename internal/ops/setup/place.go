package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"gateway/config"
)

// serviceConfig is where deploy/gateway.service has its config.
const serviceConfig = "/etc/gateway/gateway.yaml"

// place is where the files go, and what has been made there.
type place struct {
	config  string
	rivals  []string // files that would be read in its stead
	service *int     // the group that must be able to read it, if it is the service's
	made    []string
}

func findPlace(file string) (place, error) {
	if config.ServiceInstalled() && os.Geteuid() == 0 && (file == "" || file == serviceConfig) {
		group, err := user.LookupGroup("gateway")
		if err != nil {
			return place{}, fmt.Errorf("the service has no user yet (%w); run: useradd --system --user-group --home-dir %s gateway", err, config.ServiceStateDir)
		}
		id, err := strconv.Atoi(group.Gid)
		return place{config: serviceConfig, rivals: []string{"/etc/gateway/channels.yaml"}, service: &id}, err
	}
	var p place
	if file == "" {
		file, p.rivals = "gateway.yaml", []string{"channels.yaml"}
	}
	var err error
	p.config, err = filepath.Abs(file)
	return p, err
}

func (p *place) beside(name string) string { return filepath.Join(filepath.Dir(p.config), name) }

// checkFree spares a person the questions when the answers could not be saved.
func (p *place) checkFree() error {
	for _, path := range append([]string{p.config, p.beside(config.EnvFileName)}, p.rivals...) {
		if exists(path) {
			return fmt.Errorf("%s exists, and init overwrites nothing; edit it, move it away, or give --config a file in another folder", path)
		}
	}
	return nil
}

// create makes a file that must not exist. One that is not secret can be read by the service.
func (p *place) create(path, text string, secret bool) error {
	if err := p.makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	p.made = append(p.made, path)
	_, err = f.WriteString(text)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil || secret {
		return err
	}
	return p.share(path, 0o640)
}

func (p *place) makeDir(dir string) error {
	if exists(dir) {
		return nil
	}
	if err := p.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	p.made = append(p.made, dir)
	return p.share(dir, 0o750)
}

func (p *place) share(path string, mode fs.FileMode) error {
	if p.service == nil {
		return nil
	}
	return errors.Join(os.Chown(path, 0, *p.service), os.Chmod(path, mode))
}

// undo removes what was made, so that the next try finds the place free.
func (p *place) undo() (err error) {
	for _, path := range slices.Backward(p.made) {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
