// Package e2b runs commands in E2B sandboxes.
//
// Start at [Backend]. Sandboxes are made and removed through E2B's REST API, and
// processes are started through envd, the agent inside each. E2B ends a sandbox
// whose lease is not renewed.
package e2b

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"gateway/config/secret"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/cloud"
	"gateway/shell/internal/rest"
)

const (
	defaultDomain   = "e2b.app"
	defaultTemplate = "base"
	leaseSeconds    = int(cloud.Lease / time.Second)
)

// Backend describes E2B.
var Backend = box.Backend{Name: "e2b", Prefix: "E2B_", Billed: true, Check: check, Start: start, Remove: remove}

func check(s box.Spec, r *box.Refusals) {
	cloud.Check(s, r)
	r.If("resources.gpu", s.GPU != "", "give a GPU", "remove resources.gpu, or use modal")
	r.RefusePorts(s)
}

type client struct {
	api        rest.API
	domain     string
	sandboxURL string
}

// newClient reads E2B_API_KEY and, as E2B's own clients do, E2B_DOMAIN, E2B_API_URL and E2B_SANDBOX_URL.
func newClient(vars map[string]string) (*client, error) {
	key, err := cloud.Require(vars, "E2B_API_KEY", "an API key from E2B's dashboard")
	if err != nil {
		return nil, err
	}
	domain := cmp.Or(vars["E2B_DOMAIN"], defaultDomain)
	return &client{
		domain:     domain,
		sandboxURL: vars["E2B_SANDBOX_URL"],
		api: rest.API{
			Name: "E2B", URL: cmp.Or(vars["E2B_API_URL"], "https://api."+domain),
			Header: http.Header{"X-Api-Key": {key}}, Key: secret.New(key), KeyName: "E2B_API_KEY",
		},
	}, nil
}

type newSandbox struct {
	Template string            `json:"templateID"`
	Timeout  int               `json:"timeout"`
	Secure   bool              `json:"secure"`
	Internet bool              `json:"allow_internet_access"`
	Network  network           `json:"network"`
	Metadata map[string]string `json:"metadata"`
}

type network struct {
	Public bool     `json:"allowPublicTraffic"`
	Allow  []string `json:"allowOut,omitempty"`
	Deny   []string `json:"denyOut,omitempty"`
}

type sandbox struct {
	ID           string            `json:"sandboxID"`
	Domain       string            `json:"domain"`
	EnvdToken    string            `json:"envdAccessToken"`
	TrafficToken string            `json:"trafficAccessToken"`
	CPU          float64           `json:"cpuCount"`
	MemoryMB     int               `json:"memoryMB"`
	Metadata     map[string]string `json:"metadata"`
}

func (s sandbox) path() string { return "/sandboxes/" + url.PathEscape(s.ID) }

func start(ctx context.Context, s box.Spec, prepare box.Prepare) (shell.Runner, error) {
	c, err := newClient(s.Variables)
	if err != nil {
		return nil, box.NothingMade(err)
	}
	req := newSandbox{
		Template: cmp.Or(s.Image, defaultTemplate), Timeout: leaseSeconds, Secure: true,
		Internet: s.Network != box.NetworkOff, Metadata: s.Labels(),
	}
	if s.Network == box.NetworkAllowlist {
		names, ranges := s.Allowlist()
		req.Network = network{Allow: append(names, ranges...), Deny: []string{"0.0.0.0/0"}}
	}
	var made sandbox
	err = c.api.Do(ctx, http.MethodPost, "/sandboxes", req, &made)
	if rest.Status(err) == http.StatusNotFound {
		err = fmt.Errorf("%w; on E2B, image names a template: build one from your image, or remove image", err)
	}
	if err != nil {
		return nil, cloud.CreateFailed(err)
	}
	if err := c.checkSize(ctx, made, s); err != nil {
		return nil, err
	}
	r := &runner{Runner: box.Runner{Spec: s, Spawn: c.envd(made).spawn}, api: &c.api, path: made.path()}
	return r, prepare(ctx, r, cloud.Steps(s)...)
}

// checkSize refuses a sandbox of another size than was asked for, since the template alone sets it.
func (c *client) checkSize(ctx context.Context, made sandbox, s box.Spec) error {
	if s.CPU == 0 && s.MemoryMB == 0 {
		return nil
	}
	if err := c.api.Do(ctx, http.MethodGet, made.path(), nil, &made); err != nil {
		return err
	}
	if cmp.Or(s.CPU, made.CPU) != made.CPU || cmp.Or(s.MemoryMB, made.MemoryMB) != made.MemoryMB {
		return fmt.Errorf("the template has %g CPUs and %d MB, which E2B cannot change; build a template of the size you want, or remove resources", made.CPU, made.MemoryMB)
	}
	return nil
}

func remove(ctx context.Context, s box.Spec) error {
	c, err := newClient(s.Variables)
	if err != nil {
		return err
	}
	var found []sandbox
	query := url.Values{"metadata": {url.Values{box.NameLabel: {s.Name}}.Encode()}}
	errs := []error{c.api.Do(ctx, http.MethodGet, "/v2/sandboxes?"+query.Encode(), nil, &found)}
	for _, candidate := range found {
		if candidate.Metadata[box.NameLabel] == s.Name {
			errs = append(errs, c.api.Delete(ctx, candidate.path()))
		}
	}
	return errors.Join(errs...)
}

type runner struct {
	box.Runner
	api  *rest.API
	path string
}

func (r *runner) Renew(ctx context.Context) error {
	err := r.api.Poke(ctx, r.path+"/timeout", map[string]int{"timeout": leaseSeconds})
	// By KeepAliveFor in E2B's server, 400 is a sandbox past its plan's longest life, and 409 one that is being ended.
	if status := rest.Status(err); status == http.StatusBadRequest || status == http.StatusConflict {
		return shell.ErrNotSent
	}
	return cloud.GoneIfNotFound(err)
}
