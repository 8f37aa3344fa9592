package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/internal/rest"
)

// runner is one environment. Packages are installed by root in a builder, which
// has a network and none of the host's files. Setup and commands run in a
// second container, made from the builder's image.
type runner struct {
	engine *engine
	spec   box.Spec
	user   string
	base   string // the ID of the image asked for
	mounts []mount

	stage   box.Stage
	current string   // the container that takes commands
	env     []string // of its commands
	files   string   // digest of the writable mounts before setup
	proxy   string   // the container that is the way out, if any
	tethers []io.Closer
}

var idle = []string{"/bin/sh", "-c", "echo " + greeting + "; read -r _"}

const home = "/home/gateway"

// start picks up from the furthest stage that is cached.
func (b *runner) start(ctx context.Context) error {
	for _, stage := range []box.Stage{box.Ready, box.Packaged} {
		cached, err := b.engine.image(ctx, b.snapshot(stage))
		if err != nil {
			return err
		}
		if cached.ID != "" {
			b.stage = stage
			return b.startWorker(ctx, cached.ID)
		}
	}
	builder := newContainer(b.spec, b.base, rootUser, idle...)
	builder.HostConfig.NetworkMode = "bridge"
	b.current = b.spec.Name + "-packages"
	return b.launch(ctx, b.current, builder)
}

func (b *runner) startWorker(ctx context.Context, image string) error {
	c := newContainer(b.spec, image, b.user, idle...)
	c.HostConfig.Mounts = b.mounts
	c.HostConfig.DeviceRequests, _ = gpuRequests(b.spec.GPU)
	b.current = b.spec.Name
	if b.user != rootUser {
		b.env = []string{"HOME=" + home}
	}
	switch b.spec.Network {
	case box.NetworkFull:
		c.HostConfig.NetworkMode = "bridge"
	case box.NetworkAllowlist:
		if err := b.isolate(ctx, &c); err != nil {
			return fmt.Errorf("starting the allowlist's proxy: %w", err)
		}
	}
	if err := b.launch(ctx, b.current, c); err != nil {
		return err
	}
	if b.stage < box.Ready && len(b.spec.Setup) > 0 {
		b.files = digest(b.mounts)
	}
	return nil
}

func (b *runner) launch(ctx context.Context, name string, c container) error {
	if err := b.engine.create(ctx, "/containers/create?name="+name, c); err != nil {
		return err
	}
	return b.tether(ctx, name)
}

func (b *runner) tether(ctx context.Context, name string) error {
	t, err := b.engine.start(ctx, name)
	if err == nil {
		b.tethers = append(b.tethers, t)
	}
	return err
}

func (b *runner) untether() {
	for _, t := range b.tethers {
		t.Close()
	}
}

func (b *runner) Exec(ctx context.Context, c shell.Command) (shell.Exit, error) {
	if b.proxy != "" {
		// Without its proxy the environment is of no use, and a new one is made.
		if _, err := b.engine.inspect(ctx, b.proxy); rest.Status(err) == http.StatusNotFound {
			return shell.Exit{}, box.ErrGone
		}
	}
	c.Env = slices.Concat(b.env, c.Env)
	return box.Run(ctx, b.spawn, c)
}

// underReaper runs its arguments below the engine's init as a subreaper, where
// there is one, so that orphans stay descendants and can be found.
const underReaper = `[ -x /sbin/docker-init ] && exec /sbin/docker-init -s -- "$@"; exec "$@"`

func (b *runner) spawn(ctx context.Context, p box.Process) error {
	req := struct {
		Cmd, Env                   []string
		AttachStdout, AttachStderr bool
	}{append([]string{"/bin/sh", "-c", underReaper, "sh"}, p.Argv...), nil, true, true}
	for name, value := range p.EnvMap() {
		req.Env = append(req.Env, name+"="+value)
	}
	var exec struct{ ID string }
	if err := b.engine.post(ctx, "/containers/"+b.current+"/exec", req, &exec); err != nil {
		return b.orGone(ctx, err)
	}
	stream, err := b.engine.Stream(ctx, "/exec/"+exec.ID+"/start", "application/json", []byte("{}"))
	if rest.Refused(err) {
		return b.orGone(ctx, err)
	} else if err != nil {
		return box.Lost(err)
	}
	defer stream.Close()
	for err == nil {
		err = readFrame(stream, p.Stdout, p.Stderr)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return box.Lost(err)
}

// orGone tells a container that is missing, stopped or paused from other failures.
func (b *runner) orGone(ctx context.Context, err error) error {
	state, stateErr := b.engine.inspect(ctx, b.current)
	if rest.Status(stateErr) == http.StatusNotFound || stateErr == nil && state.State.Status != "running" {
		return box.ErrGone
	}
	return err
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
