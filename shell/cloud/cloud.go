// Package cloud is what the vendors of sandboxes have in common.
//
// Each vendor has a package below this one, with a [box.Backend]. A sandbox sees
// none of this host's files, and its vendor removes it a [Lease] after the last
// renewal, so that a crash cannot leave it billing.
package cloud

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/internal/rest"
)

// Check refuses what no sandbox can give.
func Check(s box.Spec, r *box.Refusals) {
	r.If("mount_paths", len(s.Mounts) > 0, "mount folders of this host", "remove mount_paths and fetch the files in setup, or use docker")
	r.If("network", s.HasPackages() && s.Network == box.NetworkOff,
		"install packages with the network off", "name an image that has them, or use docker")
}

// Steps returns all that prepares a new sandbox.
func Steps(s box.Spec) []box.Step {
	folder := box.Step{
		Title: "making " + s.WorkingDir, Dir: "/", Args: []string{s.WorkingDir},
		Script: box.AsRoot + `mkdir -p "$1" 2>/dev/null || root install -d -o "$(id -u)" "$1"`,
	}
	return slices.Concat([]box.Step{folder}, s.PackageSteps(), s.SetupSteps())
}

// Require returns a variable that a back end cannot work without.
func Require(vars map[string]string, name, what string) (string, error) {
	value := strings.TrimSpace(vars[name])
	if value == "" {
		return "", fmt.Errorf("%s is not set; set it to %s in the gateway's own environment", name, what)
	}
	return value, nil
}

// CreateFailed returns the error of a request to create, marked if it surely made nothing.
func CreateFailed(err error) error {
	if rest.Refused(err) {
		return box.NothingMade(err)
	}
	return err
}

// GoneIfNotFound turns a 404 into [shell.ErrNotSent].
func GoneIfNotFound(err error) error {
	if rest.Status(err) == http.StatusNotFound {
		return shell.ErrNotSent
	}
	return err
}
