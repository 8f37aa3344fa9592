// Package daytona runs commands in Daytona sandboxes.
//
// Start at [Backend]. Sandboxes are made and removed through Daytona's REST API,
// and processes are started through each sandbox's toolbox. Daytona stops and
// deletes a sandbox that has been idle for a lease.
package daytona

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gateway/config/secret"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/cloud"
	"gateway/shell/internal/rest"
)

const (
	hostedURL  = "https://app.daytona.io/api"
	maxAllowed = 10
)

// Backend describes Daytona.
var Backend = box.Backend{Name: "daytona", Prefix: "DAYTONA_", Sized: true, Billed: true, Check: check, Start: start, Remove: remove}

func check(s box.Spec, r *box.Refusals) {
	cloud.Check(s, r)
	r.If("resources.cpu", s.CPU != math.Trunc(s.CPU), "give part of a CPU", "set resources.cpu to a whole number")
	r.If("resources.memory_mb", s.MemoryMB%1024 != 0, "give part of a GB", "set resources.memory_mb to a multiple of 1024")
	names, ranges := s.Allowlist()
	r.If("network", max(len(names), len(ranges)) > maxAllowed, fmt.Sprintf("allow more than %d hosts", maxAllowed), "shorten sandbox.hosts, perhaps with *.example.com")
	r.If("network", len(names) > 0 && len(ranges) > 0, "allow both names and addresses", "keep one kind in sandbox.hosts")
	for _, h := range s.Hosts() {
		r.If("network", h.Range.Addr().Is6(), "allow the IPv6 range "+h.String(), "remove it from sandbox.hosts")
	}
	r.RefusePorts(s)
}

type client struct {
	api    rest.API
	target string
}

// newClient reads DAYTONA_API_KEY, DAYTONA_API_URL and DAYTONA_TARGET.
func newClient(vars map[string]string) (*client, error) {
	key, err := cloud.Require(vars, "DAYTONA_API_KEY", "an API key from Daytona's dashboard")
	if err != nil {
		return nil, err
	}
	return &client{
		target: cmp.Or(vars["DAYTONA_TARGET"], "us"),
		api: rest.API{
			Name: "Daytona", URL: cmp.Or(vars["DAYTONA_API_URL"], hostedURL),
			Header: http.Header{"Authorization": {"Bearer " + key}}, Key: secret.New(key), KeyName: "DAYTONA_API_KEY",
		},
	}, nil
}

type newSandbox struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
	Target string            `json:"target"`
	Build  struct {
		Dockerfile string `json:"dockerfileContent"`
	} `json:"buildInfo"`
	CPU        int      `json:"cpu"`
	MemoryGB   int      `json:"memory"`
	GPUs       int      `json:"gpu,omitempty"`
	GPUTypes   []string `json:"gpuType,omitempty"`
	BlockAll   bool     `json:"networkBlockAll,omitempty"`
	Ranges     string   `json:"networkAllowList,omitempty"`
	Domains    string   `json:"domainAllowList,omitempty"`
	AutoStop   int      `json:"autoStopInterval"`   // idle minutes
	AutoDelete int      `json:"autoDeleteInterval"` // zero: as soon as it stops
}

type sandbox struct {
	ID, State, ErrorReason, ToolboxProxyURL string
}

func start(ctx context.Context, s box.Spec, prepare box.Prepare) (shell.Runner, error) {
	c, err := newClient(s.Variables)
	if err != nil {
		return nil, box.NothingMade(err)
	}
	r, err := c.create(ctx, s)
	if err != nil {
		return nil, err
	}
	return r, prepare(ctx, r, cloud.Steps(s)...)
}

func (c *client) create(ctx context.Context, s box.Spec) (*runner, error) {
	names, ranges := s.Allowlist()
	// The open-source server takes a list of names, and then leaves the network open.
	if len(names) > 0 && strings.TrimRight(c.api.URL, "/") != hostedURL {
		return nil, box.NothingMade(errors.New("only Daytona's own service enforces names in an allowlist; list addresses in sandbox.hosts, or unset DAYTONA_API_URL"))
	}
	req := newSandbox{
		Name: s.Name, Labels: s.Labels(), Target: c.target, CPU: int(s.CPU), MemoryGB: s.MemoryMB / 1024,
		BlockAll: s.Network == box.NetworkOff, Ranges: strings.Join(ranges, ","), Domains: strings.Join(names, ","),
		AutoStop: int(cloud.Lease / time.Minute),
	}
	req.Build.Dockerfile = "FROM " + s.Image
	if s.GPU != "" {
		req.GPUs, req.GPUTypes = 1, []string{strings.ToUpper(s.GPU)}
	}
	var made sandbox
	if err := c.api.Do(ctx, http.MethodPost, "/sandbox", req, &made); err != nil {
		return nil, cloud.CreateFailed(err)
	}
	r := &runner{api: &c.api, path: "/sandbox/" + url.PathEscape(made.ID), toolbox: c.api}
	r.Runner = box.Runner{Spec: s, Spawn: cloud.Polled(r.call)}
	err := rest.Await(ctx, "the sandbox to start", func() (bool, error) {
		if err := c.api.Do(ctx, http.MethodGet, r.path, nil, &made); err != nil {
			return false, err
		}
		switch made.State {
		case "error", "build_failed", "stopped", "destroying", "destroyed":
			return false, fmt.Errorf("the sandbox did not start: %s", cmp.Or(made.ErrorReason, made.State))
		}
		return made.State == "started", nil
	})
	if err != nil {
		return nil, err
	}
	r.toolbox.URL = strings.TrimRight(made.ToolboxProxyURL, "/") + "/" + url.PathEscape(made.ID)
	return r, nil
}

func remove(ctx context.Context, s box.Spec) error {
	c, err := newClient(s.Variables)
	if err != nil {
		return err
	}
	return c.api.Delete(ctx, "/sandbox/"+s.Name)
}

type runner struct {
	box.Runner
	api     *rest.API
	path    string
	toolbox rest.API
}

// call passes input by way of printf, which is built into the shell. The toolbox
// gives that shell the whole line on standard input, so none of it is an argument.
func (r *runner) call(ctx context.Context, argv []string, input string) (string, error) {
	req := struct {
		Command string `json:"command"`
		Timeout int    `json:"timeout"`
	}{"printf %s " + shell.Quote(input) + " | " + shell.Quote(argv...), cloud.CallSeconds}
	var answer struct{ Result string }
	err := r.toolbox.Do(ctx, http.MethodPost, "/process/execute", req, &answer)
	return answer.Result, err
}

func (r *runner) Renew(ctx context.Context) error {
	var now sandbox
	if err := r.api.Do(ctx, http.MethodGet, r.path, nil, &now); err != nil {
		return cloud.GoneIfNotFound(err)
	}
	if now.State != "started" {
		return shell.ErrNotSent
	}
	return cloud.GoneIfNotFound(r.api.Poke(ctx, r.path+"/last-activity", nil))
}
