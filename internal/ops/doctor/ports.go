package doctor

import (
	"context"
	"errors"
	"net"
	"syscall"
)

func (d *doctor) checkPorts(ctx context.Context) (checks Checks) {
	for _, p := range d.cfg.Listeners() {
		name := "port " + p.Address()
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.Address())
		if err == nil {
			err = listener.Close()
		}
		switch taken := errors.Is(err, syscall.EADDRINUSE); {
		case taken && d.running:
			checks = append(checks, pass(name, "in use, as it is while the daemon runs"))
		case taken:
			checks = append(checks, fail(name, "another program listens there", "stop it, or change "+p.Key))
		case err != nil:
			checks = append(checks, fail(name, err.Error(), "change "+p.Key+" or the host beside it; a port below 1024 needs root"))
		case d.running:
			checks = append(checks, warn(name, "the daemon does not listen there", "restart it, to put "+p.Key+" in force"))
		default:
			checks = append(checks, pass(name, "free"))
		}
	}
	return checks
}
