// Package cloud is what the vendors of sandboxes have in common.
//
// Each vendor has a package below this one, with a [box.Backend]. A sandbox sees
// none of this host's files, and its vendor removes it a [Lease] after the last
// renewal, so that a crash cannot leave it billing.
package cloud

import (
	"fmt"
	"net/http"
	"strings"

	"gateway/shell/box"
	"gateway/shell/internal/rest"
)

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

// GoneIfNotFound turns a 404 into [box.ErrGone].
func GoneIfNotFound(err error) error {
	if rest.Status(err) == http.StatusNotFound {
		return box.ErrGone
	}
	return err
}
