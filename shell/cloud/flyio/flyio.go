// Package flyio runs commands in Fly.io Machines.
//
// Start at [Backend]. It needs only the Machines API. A Machine's main program
// exits when its lease is not renewed, and Fly.io then destroys the Machine.
package flyio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"gateway/config/secret"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/cloud"
	"gateway/shell/internal/rest"
)

// cpuKind is a class of Machine, and the memory in MB that it comes with.
type cpuKind struct {
	name                          string
	leastPerCPU, mostPerCPU, step int
}

var (
	shared      = cpuKind{"shared", 256, 2048, 256}
	performance = cpuKind{"performance", 2048, 8192, 2048}
)

// kindFor picks shared CPUs, which are cheaper, unless they cannot have what s asks for.
func kindFor(s box.Spec) cpuKind {
	if s.CPU > 8 || s.MemoryMB > int(s.CPU)*shared.mostPerCPU {
		return performance
	}
	return shared
}

// Backend describes Fly.io.
var Backend = box.Backend{Name: "flyio", Prefix: "FLY_", Sized: true, Billed: true, Check: check, Start: start, Remove: remove}

func check(s box.Spec, r *box.Refusals) {
	cloud.Check(s, r)
	r.If("network", s.Network != box.NetworkFull, "enforce `network: "+s.Network+"`", "set it to full, or use docker, e2b, daytona or modal")
	r.If("resources.gpu", s.GPU != "", "give a GPU", "remove resources.gpu, or use modal or daytona")
	cpus, k := int(s.CPU), kindFor(s)
	if s.CPU != float64(cpus) || cpus != 1 && cpus%2 != 0 || cpus > 16 {
		r.If("resources.cpu", true, fmt.Sprintf("give %g CPUs", s.CPU), "set resources.cpu to 1, or an even number up to 16")
		return
	}
	least, most := cpus*k.leastPerCPU, cpus*k.mostPerCPU
	r.If("resources.memory_mb", s.MemoryMB%k.step != 0 || s.MemoryMB < least || s.MemoryMB > most, fmt.Sprintf("give %d MB to %s-%dx", s.MemoryMB, k.name, cpus),
		fmt.Sprintf("set resources.memory_mb to a multiple of %d from %d to %d", k.step, least, most))
}

type client struct {
	api    rest.API // at the app
	region string
}

// newClient reads FLY_API_TOKEN, FLY_APP_NAME, FLY_REGION and FLY_FLAPS_BASE_URL.
func newClient(vars map[string]string) (*client, error) {
	token, tokenErr := cloud.Require(vars, "FLY_API_TOKEN", "the output of `fly tokens create deploy`")
	app, appErr := cloud.Require(vars, "FLY_APP_NAME", "an app made for this with `fly apps create NAME --network NAME`")
	if err := errors.Join(tokenErr, appErr); err != nil {
		return nil, err
	}
	token = strings.TrimPrefix(strings.TrimPrefix(token, "Bearer "), "FlyV1 ")
	scheme := "Bearer "
	if prefix, _, _ := strings.Cut(token, "_"); prefix == "fm1r" || prefix == "fm1a" || prefix == "fm2" {
		scheme = "FlyV1 "
	}
	base := strings.TrimRight(cmp.Or(vars["FLY_FLAPS_BASE_URL"], "https://api.machines.dev"), "/")
	return &client{
		region: vars["FLY_REGION"],
		api: rest.API{
			Name: "Fly.io", URL: base + "/v1/apps/" + url.PathEscape(app),
			Header: http.Header{"Authorization": {scheme + token}}, Key: secret.New(token), KeyName: "FLY_API_TOKEN and FLY_APP_NAME",
		},
	}, nil
}

type newMachine struct {
	Name   string `json:"name"`
	Region string `json:"region,omitempty"`
	Config struct {
		Image       string            `json:"image"`
		Guest       guest             `json:"guest"`
		Metadata    map[string]string `json:"metadata"`
		AutoDestroy bool              `json:"auto_destroy"`
		Init        struct {
			Exec []string `json:"exec"`
		} `json:"init"`
		Restart struct {
			Policy string `json:"policy"`
		} `json:"restart"`
	} `json:"config"`
}

type guest struct {
	CPUKind  string `json:"cpu_kind"`
	CPUs     int    `json:"cpus"`
	MemoryMB int    `json:"memory_mb"`
}

type machine struct{ ID, Name, State string }

func (m machine) path() string { return "/machines/" + url.PathEscape(m.ID) }

// onItsWayUp holds the states from which a Machine starts, after Fly.io's page "Machine states and lifecycle".
var onItsWayUp = []string{"creating", "created", "starting", "restarting", "updating", "replacing"}

// refuseSecrets keeps commands out of an app that has secrets, since each of its Machines gets them.
func (c *client) refuseSecrets(ctx context.Context) error {
	var app struct{ Secrets []struct{ Name string } }
	err := c.api.Do(ctx, http.MethodGet, "/secrets", nil, &app)
	if err == nil && len(app.Secrets) > 0 {
		err = fmt.Errorf("commands could read the app's secrets, such as %s; set FLY_APP_NAME to an app that has none", app.Secrets[0].Name)
	}
	return err
}

func start(ctx context.Context, s box.Spec, prepare box.Prepare) (shell.Runner, error) {
	c, err := newClient(s.Variables)
	if err != nil {
		return nil, box.NothingMade(err)
	}
	if err := c.refuseSecrets(ctx); err != nil {
		return nil, box.NothingMade(err)
	}
	req := newMachine{Name: s.Name, Region: c.region}
	req.Config.Image, req.Config.Metadata = s.Image, s.Labels()
	req.Config.Guest = guest{CPUKind: kindFor(s).name, CPUs: int(s.CPU), MemoryMB: s.MemoryMB}
	req.Config.Init.Exec = cloud.LeaseHolder(s.Name)
	req.Config.AutoDestroy, req.Config.Restart.Policy = true, "no"
	var made machine
	if err := c.api.Do(ctx, http.MethodPost, "/machines", req, &made); err != nil {
		return nil, cloud.CreateFailed(err)
	}
	r := &runner{api: &c.api, path: made.path()}
	r.Runner = box.Runner{Spec: s, Spawn: cloud.Polled(r.call)}
	err = rest.Await(ctx, "the sandbox to start", func() (bool, error) {
		state, err := r.state(ctx)
		if err == nil && state != "started" && !slices.Contains(onItsWayUp, state) {
			err = fmt.Errorf("the Machine did not start (it is %s); check that %s exists and has /bin/sh", state, s.Image)
		}
		return state == "started", err
	})
	if err != nil {
		return nil, err
	}
	return r, prepare(ctx, r, cloud.Steps(s)...)
}

func remove(ctx context.Context, s box.Spec) error {
	c, err := newClient(s.Variables)
	if err != nil {
		return err
	}
	var all []machine
	errs := []error{rest.IgnoreNotFound(c.api.Do(ctx, http.MethodGet, "/machines?summary=true", nil, &all))}
	for _, m := range all {
		if m.Name == s.Name {
			errs = append(errs, c.api.Delete(ctx, m.path()+"?force=true"))
		}
	}
	return errors.Join(errs...)
}

type runner struct {
	box.Runner
	api  *rest.API
	path string
}

func (r *runner) state(ctx context.Context) (string, error) {
	var m machine
	err := r.api.Do(ctx, http.MethodGet, r.path, nil, &m)
	if rest.Status(err) == http.StatusNotFound {
		return "destroyed", nil
	}
	return m.State, err
}

func (r *runner) call(ctx context.Context, argv []string, input string) (string, error) {
	req := struct {
		Command []string `json:"command"`
		Stdin   string   `json:"stdin,omitempty"`
		Timeout int      `json:"timeout"`
	}{argv, input, cloud.CallSeconds}
	var answer struct{ Stdout, Stderr string }
	err := r.api.Do(ctx, http.MethodPost, r.path+"/exec", req, &answer)
	return cmp.Or(answer.Stdout, answer.Stderr), err
}

func (r *runner) Renew(ctx context.Context) error {
	_, err := r.call(ctx, cloud.LeaseRenewal(r.Spec.Name), "")
	if err == nil {
		return nil
	}
	// The API does not define its answer for a Machine that has stopped.
	if state, stateErr := r.state(ctx); stateErr == nil && state != "started" {
		return shell.ErrNotSent
	}
	return err
}
