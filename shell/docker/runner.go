package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"sync"

	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/egress/proxy"
	"gateway/shell/internal/rest"
)

// runner is one environment. Packages are installed by root in a builder, which
// has a network and none of the host's files. Setup and commands run in a
// second container, made from the builder's image.
type runner struct {
	box.Runner
	engine *engine
	user   string
	base   string // the ID of the image asked for
	mounts []mount
	// workspace is the folder that was mounted. One that has been made again is not in the container.
	workspace fs.FileInfo

	current string // the container that takes commands
	proxy   string // the container that is the way out, if any
	tethers []io.Closer

	egress      *proxy.Supervisor // nil without a proxy
	supervising sync.WaitGroup
}

var idle = []string{"/bin/sh", "-c", "echo " + greeting + "; read -r _"}

const home = "/home/gateway"

// start picks up from the furthest image that is cached.
func (r *runner) start(ctx context.Context, prepare box.Prepare) error {
	if ready, err := r.engine.image(ctx, r.readyImage()); err != nil {
		return err
	} else if ready.ID != "" {
		return r.startWorker(ctx, ready.ID)
	}
	packaged, err := r.engine.image(ctx, r.packagedImage())
	if err == nil && packaged.ID == "" {
		err = r.install(ctx, prepare)
	}
	if err == nil {
		err = r.startWorker(ctx, r.packagedImage())
	}
	if err != nil || len(r.Spec.Setup) == 0 {
		return err
	}
	before := digest(r.mounts)
	if err := prepare(ctx, r, r.Spec.SetupSteps()...); err != nil {
		return err
	}
	// An image holds no mounts. If setup wrote to one, it has to run again next time.
	if before == "" || before != digest(r.mounts) {
		return nil
	}
	return r.commit(ctx, r.readyImage())
}

// install makes the image that holds the packages.
func (r *runner) install(ctx context.Context, prepare box.Prepare) error {
	builder := newContainer(r.Spec, r.base, rootUser, idle...)
	builder.HostConfig.NetworkMode = "bridge"
	r.current = r.Spec.Name + "-packages"
	if err := r.launch(ctx, r.current, builder); err != nil {
		return err
	}
	if err := prepare(ctx, r, r.Spec.PackageSteps()...); err != nil {
		return err
	}
	if err := r.addUser(ctx); err != nil {
		return err
	}
	if err := r.commit(ctx, r.packagedImage()); err != nil {
		return err
	}
	return r.engine.remove(ctx, r.current)
}

func (r *runner) startWorker(ctx context.Context, image string) error {
	c := newContainer(r.Spec, image, r.user, idle...)
	c.HostConfig.Mounts = r.mounts
	c.HostConfig.DeviceRequests, _ = gpuRequests(r.Spec.GPU)
	r.current = r.Spec.Name
	if r.user != rootUser {
		r.Env = []string{"HOME=" + home}
	}
	switch r.Spec.Network {
	case box.NetworkFull:
		c.HostConfig.NetworkMode = "bridge"
	case box.NetworkAllowlist, box.NetworkAsk:
		if err := r.isolate(ctx, &c); err != nil {
			return fmt.Errorf("starting the proxy that filters its network (`network: full` does without): %w", err)
		}
	}
	return r.launch(ctx, r.current, c)
}

func (r *runner) launch(ctx context.Context, name string, c container) error {
	if err := r.engine.create(ctx, "/containers/create?name="+name, c); err != nil {
		return err
	}
	_, err := r.tether(ctx, name)
	return err
}

func (r *runner) tether(ctx context.Context, name string) (io.ReadWriteCloser, error) {
	t, err := r.engine.start(ctx, name)
	if err == nil {
		r.tethers = append(r.tethers, t)
	}
	return t, err
}

// Close lets go of the containers, which then end.
func (r *runner) Close() error {
	for _, t := range r.tethers {
		t.Close()
	}
	r.supervising.Wait()
	r.engine.close()
	return nil
}

// Renew only looks, since a container has no lease. One without its proxy is of no use.
func (r *runner) Renew(ctx context.Context) error {
	if now, err := os.Stat(r.Spec.Workspace); err == nil && !os.SameFile(r.workspace, now) {
		return shell.ErrNotSent
	}
	if r.gone(ctx, r.current) || r.proxy != "" && r.gone(ctx, r.proxy) {
		return shell.ErrNotSent
	}
	return nil
}

// underReaper runs its arguments below the engine's init as a subreaper, where
// there is one, so that orphans stay descendants and can be found.
const underReaper = `[ -x /sbin/docker-init ] && exec /sbin/docker-init -s -- "$@"; exec "$@"`

func (r *runner) spawn(ctx context.Context, p box.Process) error {
	req := struct {
		Cmd, Env                                []string
		AttachStdin, AttachStdout, AttachStderr bool
	}{append([]string{"/bin/sh", "-c", underReaper, "sh"}, p.Argv...), nil, p.Input != "", true, true}
	for name, value := range p.EnvMap() {
		req.Env = append(req.Env, name+"="+value)
	}
	var exec struct{ ID string }
	if err := r.engine.post(ctx, "/containers/"+r.current+"/exec", req, &exec); err != nil {
		return err
	}
	stream, err := r.engine.attach(ctx, "/exec/"+exec.ID+"/start", []byte("{}"))
	if rest.Refused(err) {
		return err
	} else if err != nil {
		return box.Lost(err)
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	go func() { _, _ = io.WriteString(stream, p.Input) }() // a failure shows in the reading, and Close ends it
	for err == nil {
		err = readFrame(stream, p.Stdout, p.Stderr)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return box.Lost(err)
}

// gone reports whether the engine says that a container is missing, stopped or paused.
func (r *runner) gone(ctx context.Context, container string) bool {
	found, err := r.engine.inspect(ctx, container)
	return rest.Status(err) == http.StatusNotFound || err == nil && found.State.Status != "running"
}

type inspection struct {
	State           struct{ Status string }
	NetworkSettings struct {
		Networks map[string]struct{ IPAddress string }
	}
}

func (e *engine) inspect(ctx context.Context, name string) (i inspection, err error) {
	err = e.get(ctx, "/containers/"+name+"/json", &i)
	return i, err
}
