package target

import (
	"path/filepath"

	"gateway/shell/backend"
	"gateway/shell/daytona"
	"gateway/shell/docker"
	"gateway/shell/e2b"
	"gateway/shell/flyio"
	"gateway/shell/modal"
)

// kind is what the pool knows of a back end before it opens it.
type kind struct {
	open  func(Options) (backend.Provider, error) // reads settings, and contacts nobody
	check func(backend.Spec, *backend.Refusals)
	sized bool // takes an image, CPUs and memory, so their defaults apply
	cloud bool // sees no files of this host
}

var kinds = map[string]kind{
	localBackend: {open: openLocal, check: checkLocal},
	"docker":     {open: fromVariables(docker.Open), check: docker.Check, sized: true},
	"e2b":        {open: fromVariables(e2b.Open), check: e2b.Check, cloud: true},
	"daytona":    {open: fromVariables(daytona.Open), check: daytona.Check, sized: true, cloud: true},
	"flyio":      {open: fromVariables(flyio.Open), check: flyio.Check, sized: true, cloud: true},
	"modal":      {open: func(o Options) (backend.Provider, error) { return modal.Open(filepath.Join(o.Dir, "modal")) }, check: modal.Check, sized: true, cloud: true},
}

func fromVariables(open func() (backend.Provider, error)) func(Options) (backend.Provider, error) {
	return func(Options) (backend.Provider, error) { return open() }
}
