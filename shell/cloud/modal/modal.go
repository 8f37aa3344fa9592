// Package modal runs commands in Modal sandboxes.
//
// Start at [Backend]. Modal's protocol is meant for its own clients alone, so a
// confined python3 child drives the one that the operator has installed. A
// sandbox's main program exits when its lease is not renewed.
package modal

import (
	"context"
	"time"

	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/cloud"
	"gateway/shell/internal/rest"
)

const renewTimeout = 2 * time.Minute

// Backend describes Modal.
var Backend = box.Backend{Name: "modal", Prefix: "MODAL_", Sized: true, Billed: true, Check: check, Start: start, Remove: remove}

func check(s box.Spec, r *box.Refusals) {
	cloud.Check(s, r)
	r.RefusePorts(s)
}

type runner struct {
	box.Runner
	driver *driver
}

func start(ctx context.Context, s box.Spec, prepare box.Prepare) (shell.Runner, error) {
	d, err := startDriver(ctx, s)
	if err != nil {
		return nil, box.NothingMade(err)
	}
	r := &runner{driver: d}
	r.Runner = box.Runner{Spec: s, Spawn: r.spawn}
	req := request{
		Op: "create", Name: s.Name, Argv: cloud.LeaseHolder(s.Name), Tags: s.Labels(),
		Image: s.Image, CPU: s.CPU, Memory: s.MemoryMB, GPU: s.GPU, Network: s.Network,
	}
	req.Domains, req.Ranges = s.Allowlist()
	if err := d.call(ctx, req, box.Process{}); err != nil {
		return r, cloud.CreateFailed(err)
	}
	return r, prepare(ctx, r, cloud.Steps(s)...)
}

func (r *runner) spawn(ctx context.Context, p box.Process) error {
	err := r.driver.call(ctx, request{Op: "exec", Name: r.Spec.Name, Argv: p.Argv, Input: p.Input, Env: p.EnvMap()}, p)
	if err == nil || rest.Refused(err) {
		return err
	}
	return box.Lost(err)
}

func (r *runner) Renew(ctx context.Context) error {
	if r.driver.ended() {
		return shell.ErrNotSent
	}
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	req := request{Op: "renew", Name: r.Spec.Name, Argv: cloud.LeaseRenewal(r.Spec.Name)}
	return cloud.GoneIfNotFound(r.driver.call(ctx, req, box.Process{}))
}

func (r *runner) Close() error {
	r.driver.stop()
	return nil
}

func remove(ctx context.Context, s box.Spec) error {
	d, err := startDriver(ctx, s)
	if err != nil {
		return err
	}
	defer d.stop()
	return rest.IgnoreNotFound(d.call(ctx, request{Op: "destroy", Name: s.Name}, box.Process{}))
}
