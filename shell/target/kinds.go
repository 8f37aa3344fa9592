package target

import (
	"path/filepath"

	"gateway/shell/box"
	"gateway/shell/cloud/daytona"
	"gateway/shell/cloud/e2b"
	"gateway/shell/cloud/flyio"
	"gateway/shell/cloud/modal"
	"gateway/shell/docker"
)

// kind is what the pool knows of a back end before it opens it.
type kind struct {
	prefix string
	open   func(map[string]string, string) (box.Provider, error) // reads settings, and contacts nobody
	check  func(box.Spec, *box.Refusals)
	sized  bool // takes an image, CPUs and memory, so their defaults apply
	cloud  bool // sees no files of this host
}

var kinds = map[string]kind{
	localBackend: {open: openLocal, check: checkLocal},
	"docker":     {prefix: "DOCKER_", open: fromVariables(docker.Open), check: docker.Check, sized: true},
	"e2b":        {prefix: "E2B_", open: fromVariables(e2b.Open), check: e2b.Check, cloud: true},
	"daytona":    {prefix: "DAYTONA_", open: fromVariables(daytona.Open), check: daytona.Check, sized: true, cloud: true},
	"flyio":      {prefix: "FLY_", open: fromVariables(flyio.Open), check: flyio.Check, sized: true, cloud: true},
	"modal": {prefix: "MODAL_", open: func(vars map[string]string, dir string) (box.Provider, error) {
		return modal.Open(vars, filepath.Join(dir, "modal"))
	}, check: modal.Check, sized: true, cloud: true},
}

func fromVariables(open func(map[string]string) (box.Provider, error)) func(map[string]string, string) (box.Provider, error) {
	return func(vars map[string]string, _ string) (box.Provider, error) { return open(vars) }
}
