package docker

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/egress"
	"gateway/shell/egress/proxy"
)

const (
	proxyUser     = "65534:65534"
	proxyMemoryMB = 256
	// noResolver is an address that the internal network has no route to. With
	// it, the engine's resolver cannot carry queries out on a container's behalf.
	noResolver = "192.0.2.1"
)

// isolate puts c on a network of its own, whose only other member is a container
// that runs a copy of this program as a filtering proxy.
func (r *runner) isolate(ctx context.Context, c *container) error {
	if runtime.GOOS != "linux" {
		return errors.New("it needs a gateway that runs on Linux; use `network: off` or `full`")
	}
	network, name := r.Spec.Name, r.Spec.Name+"-proxy"
	err := r.engine.create(ctx, "/networks/create", struct {
		Name            string
		Internal        bool
		Labels, Options map[string]string
	}{network, true, r.Spec.Labels(), map[string]string{
		// Otherwise the host has an address on it, and all its servers can be reached.
		"com.docker.network.bridge.inhibit_ipv4": "true",
	}})
	if err != nil {
		return err
	}

	sidecar := newContainer(r.Spec, r.base, proxyUser, proxy.Name)
	sidecar.HostConfig.NetworkMode = "bridge"
	sidecar.limit(1, proxyMemoryMB)
	if err := r.engine.create(ctx, "/containers/create?name="+name, sidecar); err != nil {
		return err
	}
	if err := r.engine.post(ctx, "/networks/"+network+"/connect", struct{ Container string }{name}, nil); err != nil {
		return err
	}
	if err := r.engine.copySelf(ctx, name); err != nil {
		return err
	}
	line, err := r.tether(ctx, name)
	if err != nil {
		return err
	}
	started, err := r.engine.inspect(ctx, name)
	if err != nil {
		return err
	}

	r.proxy = name
	address := net.JoinHostPort(started.NetworkSettings.Networks[network].IPAddress, proxy.Port)
	r.egress = proxy.NewSupervisor(address, r.policy(shell.Network{}))
	r.supervise(line)
	c.HostConfig.NetworkMode, c.HostConfig.DNS = network, []string{noResolver}
	return nil
}

// supervise answers the proxy until its line is closed. If it stops sooner, it hangs up, and that ends the proxy.
func (r *runner) supervise(line io.ReadWriteCloser) {
	said, says := io.Pipe()
	r.supervising.Go(func() {
		var err error
		for err == nil {
			err = readFrame(line, says, io.Discard)
		}
		says.Close()
	})
	r.supervising.Go(func() {
		defer line.Close()
		defer said.Close()
		r.egress.Serve(said, line)
	})
}

// policy returns the rules for a command that brings n.
func (r *runner) policy(n shell.Network) egress.Policy {
	policy := n.Policy(config.Sandbox{Network: config.NetworkAsk, Hosts: r.Spec.Sandbox.Hosts})
	policy.Own = egress.OwnAddresses()
	return policy
}

// Run gives a command that is behind the proxy a pass of its own.
func (r *runner) Run(ctx context.Context, c shell.Command) (shell.Exit, error) {
	if r.egress == nil {
		return r.Runner.Run(ctx, c)
	}
	if r.Spec.Network == box.NetworkAllowlist { // nothing adds to it
		c.Network = shell.Network{}
	}
	pass, end := r.egress.Admit(ctx, r.policy(c.Network), c.Network.Ask)
	defer end()
	passing := r.Runner
	passing.Env = slices.Concat(r.Env, pass.Env)
	exit, err := passing.Run(ctx, c)
	exit.Reached, exit.Refused = pass.Lists()
	return exit, err
}

// copySelf copies the running program into a container. A mount would not do
// after an upgrade, or when the gateway is in a container itself.
func (e *engine) copySelf(ctx context.Context, container string) error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	info, err := self.Stat()
	if err != nil {
		return err
	}
	archive, into := io.Pipe()
	defer archive.Close()
	go func() {
		w := tar.NewWriter(into)
		headErr := w.WriteHeader(&tar.Header{Name: proxy.Name[1:], Mode: 0o555, Size: info.Size()})
		_, copyErr := io.Copy(w, self)
		into.CloseWithError(errors.Join(headErr, copyErr, w.Close()))
	}()
	answer, err := e.Send(ctx, http.MethodPut, "/containers/"+container+"/archive?path=/", "application/x-tar", archive)
	if err != nil {
		return err
	}
	return answer.Close()
}
