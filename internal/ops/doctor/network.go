package doctor

import (
	"gateway/shell/box"
	"gateway/shell/local"
	"gateway/shell/target"
)

// checkNetwork says what each channel's network setting comes to on this host.
func (d *doctor) checkNetwork() (checks Checks) {
	for _, ch := range d.cfg.Channels {
		if (ch.Shell.Allow || len(ch.Commands) > 0) && ch.OnHost() && !ch.Sandbox.Off && d.host.Unconfinable == nil {
			checks = append(checks, networkCheck(ch.Name+" network", target.Network(ch), local.CannotIntercept()))
		}
	}
	return checks
}

// networkCheck judges one of box's networks. cannotFilter is why a keeper cannot see connections here, or nil.
func networkCheck(name, network string, cannotFilter error) Check {
	const remedy = "remove that cause, or name a Docker environment"
	switch {
	case network == box.NetworkOff:
		return pass(name, "commands have none")
	case cannotFilter != nil && network == box.NetworkFull:
		return warn(name, "open and unfiltered, so commands can reach a cloud's metadata service: "+cannotFilter.Error(), remedy)
	case cannotFilter != nil:
		return warn(name, "commands have none, since connections cannot be filtered here: "+cannotFilter.Error(), remedy)
	case network == box.NetworkFull:
		return pass(name, "open: commands reach all but a cloud's metadata service")
	case network == box.NetworkAllowlist:
		return pass(name, "commands reach sandbox.hosts only")
	}
	return pass(name, "commands reach sandbox.hosts, and ask about any other host")
}
