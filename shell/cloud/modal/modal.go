// Package modal runs commands in Modal sandboxes.
//
// Start at [Open]. Modal's protocol is meant for its own clients alone, so a
// confined python3 child drives the one that the operator has installed. A
// sandbox's main program exits when its lease is not renewed.
package modal

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/cloud"
	"gateway/shell/internal/rest"
)

const renewTimeout = 2 * time.Minute

// Check refuses what Modal cannot give.
func Check(s box.Spec, r *box.Refusals) { r.RefusePorts(s) }

// provider makes one sandbox, and is its box.
type provider struct {
	dir, settings string
	vars          map[string]string
	name          string
	driver        *driver
}

// Open looks for MODAL_TOKEN_ID and MODAL_TOKEN_SECRET, or the client's
// settings file. The client gets dir for its own files.
func Open(vars map[string]string, dir string) (box.Provider, error) {
	settings := cmp.Or(vars["MODAL_CONFIG_PATH"], filepath.Join(vars["HOME"], ".modal.toml"))
	if _, err := os.Stat(settings); err != nil && (vars["MODAL_TOKEN_ID"] == "" || vars["MODAL_TOKEN_SECRET"] == "") {
		return nil, errors.New("there is no Modal token; set MODAL_TOKEN_ID and MODAL_TOKEN_SECRET, or run `modal token new` as the gateway's user")
	}
	return &provider{vars: vars, dir: dir, settings: settings}, nil
}

func (p *provider) Create(ctx context.Context, s box.Spec) (_ box.Box, err error) {
	if p.driver, err = startDriver(ctx, p.vars, p.dir, p.settings); err != nil {
		return nil, box.NothingMade(err)
	}
	p.name = s.Name
	req := request{
		Op: "create", Name: s.Name, Argv: cloud.LeaseHolder(s.Name), Tags: s.Labels(),
		Image: s.Image, CPU: s.CPU, Memory: s.MemoryMB, GPU: s.GPU, Network: s.Network,
	}
	req.Domains, req.Ranges = s.Allowlist()
	if err = p.driver.call(ctx, req, box.Process{}); rest.Refused(err) {
		p.driver.stop()
	}
	return p, cloud.CreateFailed(err)
}

func (p *provider) Exec(ctx context.Context, c shell.Command) (shell.Exit, error) {
	return box.Run(ctx, p.spawn, c)
}

func (p *provider) spawn(ctx context.Context, process box.Process) error {
	err := p.driver.call(ctx, request{Op: "exec", Name: p.name, Argv: process.Argv, Env: process.EnvMap()}, process)
	if err == nil || rest.Refused(err) {
		return err
	}
	return box.Lost(err)
}

func (p *provider) Renew(ctx context.Context) error {
	if p.driver.ended() {
		return box.ErrGone
	}
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	return cloud.GoneIfNotFound(p.driver.call(ctx, request{Op: "renew", Name: p.name, Argv: cloud.LeaseRenewal(p.name)}, box.Process{}))
}

func (p *provider) Destroy(ctx context.Context, name string) (err error) {
	d := p.driver
	if d != nil {
		defer d.stop()
	}
	if d == nil || d.ended() {
		if d, err = startDriver(ctx, p.vars, p.dir, p.settings); err != nil {
			return err
		}
		defer d.stop()
	}
	return rest.IgnoreNotFound(d.call(ctx, request{Op: "destroy", Name: name}, box.Process{}))
}
