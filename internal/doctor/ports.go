package doctor

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"syscall"

	"gateway/config"
)

// port is an address that the daemon listens on, with the setting that names it.
type port struct{ address, key string }

func ports(cfg *config.Config) (all []port) {
	add := func(host string, number int, key string) {
		p := port{net.JoinHostPort(host, strconv.Itoa(number)), key}
		if number != 0 && !slices.ContainsFunc(all, func(q port) bool { return q.address == p.address }) {
			all = append(all, p)
		}
	}
	if cfg.Gateway.ControlPlane {
		add(cfg.Gateway.BindHost, cfg.Gateway.Port, "gateway.port")
	}
	for _, ch := range cfg.Channels {
		if ch.Approval.Mode == config.ModeHTTP {
			add(ch.Approval.HTTPHost, ch.Approval.HTTPPort, "channels."+ch.Name+".approval_http_port")
		}
		if ch.Connection.Platform == config.WhatsApp && ch.Disabled == "" {
			add(ch.Connection.WebhookHost, ch.Connection.WebhookPort, "channels."+ch.Name+".webhook_port")
		}
	}
	return all
}

func (d *doctor) checkPorts(ctx context.Context) (checks Checks) {
	for _, p := range ports(d.cfg) {
		name := "port " + p.address
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.address)
		if err == nil {
			err = listener.Close()
		}
		switch taken := errors.Is(err, syscall.EADDRINUSE); {
		case taken && d.running:
			checks = append(checks, pass(name, "in use, as it is while the daemon runs"))
		case taken:
			checks = append(checks, fail(name, "another program listens there", "stop it, or change "+p.key))
		case err != nil:
			checks = append(checks, fail(name, err.Error(), "change "+p.key+" or the host beside it; a port below 1024 needs root"))
		case d.running:
			checks = append(checks, warn(name, "the daemon does not listen there", "restart it, to put "+p.key+" in force"))
		default:
			checks = append(checks, pass(name, "free"))
		}
	}
	return checks
}
