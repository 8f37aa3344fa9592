package config

import (
	"net"
	"slices"
	"strconv"
)

// Listener is a TCP address that the daemon binds.
type Listener struct {
	Host string
	Port int
	What string // such as "the control listener"
	Key  string // the setting of its port
	Pos  Pos    // of the block that holds Key
}

// Address returns the host and port as a dialer takes them.
func (l Listener) Address() string { return net.JoinHostPort(l.Host, strconv.Itoa(l.Port)) }

// Listeners returns those with a fixed port. Approval pages that channels share count once.
func (c *Config) Listeners() []Listener {
	var all []Listener
	add := func(l Listener) {
		shared := func(o Listener) bool { return o.Port == l.Port && o.Host == l.Host && o.What == l.What }
		if l.Port != 0 && !slices.ContainsFunc(all, shared) {
			all = append(all, l)
		}
	}
	if g := c.Gateway; g.ControlPlane {
		add(Listener{g.BindHost, g.Port, "the control listener", "gateway.port", g.Origin.Block})
	}
	if l := c.Gateway.HookListener; l != nil {
		add(*l)
	}
	for _, ch := range c.Channels {
		if p, conn := ch.Platform, ch.Connection; p.PortKey != "" && ch.Disabled == "" {
			add(Listener{conn.Text(p.HostKey), conn.Port(p.PortKey), "the webhook of channel " + ch.Name, "channels." + ch.Name + "." + p.PortKey, ch.Origin.Block})
		}
		if a := ch.Approval; a.Mode == ModeHTTP {
			add(Listener{a.HTTPHost, a.HTTPPort, "the approval pages", "channels." + ch.Name + ".approval_http_port", ch.Origin.Block})
		}
	}
	return all
}
