package doctor

import (
	"context"
	"fmt"
	"os"

	"gateway/internal/ops/servers"
	"gateway/shell"
	"gateway/shell/ssh"
)

// checkServers tries a confined command on each server, which leaves a line in its node's log.
func (d *doctor) checkServers(ctx context.Context) Checks {
	if len(d.cfg.Servers) == 0 {
		return nil
	}
	cfg := *d.cfg
	cfg.Gateway.StateDir = d.stateDir // under sudo, the service's and not root's
	checks := d.checkKeyFile(ssh.KeyFile(&cfg))
	for _, r := range servers.Check(ctx, &cfg, cfg.Servers) {
		if name := "server " + r.Name; r.State == servers.OK {
			checks = append(checks, pass(name, fmt.Sprintf("gateway %s answered in %d ms; %s", r.Version, r.Millis, r.Limits())))
		} else {
			checks = append(checks, failWith(name, r.Error, "run `gateway servers add "+shell.Quote(r.Name, r.SSH)+"` again"))
		}
	}
	return checks
}

// checkKeyFile finds what a login by whoever runs this would not show.
func (d *doctor) checkKeyFile(path string) Checks {
	const name = "ssh key"
	switch info, err := os.Stat(path); {
	case err != nil: // each server's check says so
	case info.Mode().Perm()&0o006 != 0:
		return Checks{fail(name, path+" is open to anyone", "run: "+shell.Quote("chmod", "600", path))}
	case d.lockedOut(info):
		return Checks{fail(name, "the daemon's user cannot read "+path, "run: sudo "+shell.Quote("chown", "--reference", d.stateDir, path))}
	}
	return nil
}
