package target

import (
	"gateway/shell/box"
	"gateway/shell/cloud/daytona"
	"gateway/shell/cloud/e2b"
	"gateway/shell/cloud/flyio"
	"gateway/shell/cloud/modal"
	"gateway/shell/docker"
	"gateway/shell/local"
)

// backends is the one list of back ends.
var backends = []box.Backend{
	local.Backend,
	docker.Backend,
	e2b.Backend,
	modal.Backend,
	daytona.Backend,
	flyio.Backend,
}

// Backends returns the names that `backend:` takes.
func Backends() []string {
	names := make([]string, len(backends))
	for i, b := range backends {
		names[i] = b.Name
	}
	return names
}

// backendNamed returns the zero Backend, whose Name is empty, for an unknown name.
func backendNamed(name string) box.Backend {
	for _, b := range backends {
		if b.Name == name {
			return b
		}
	}
	return box.Backend{}
}
