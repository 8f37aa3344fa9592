// Package e2b runs commands in E2B sandboxes.
//
// Start at [Open]. Sandboxes are made and removed through E2B's REST API, and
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

// Check refuses what E2B cannot give.
func Check(s box.Spec, r *box.Refusals) {
	r.If(s.GPU != "", "give a GPU", "remove resources.gpu, or use modal")
	r.RefusePorts(s)
}

type provider struct {
	api        rest.API
	domain     string
	sandboxURL string
}

// Open reads E2B_API_KEY and, as E2B's own clients do, E2B_DOMAIN, E2B_API_URL and E2B_SANDBOX_URL.
func Open(vars map[string]string) (box.Provider, error) {
	key, err := cloud.Require(vars, "E2B_API_KEY", "an API key from E2B's dashboard")
	if err != nil {
		return nil, err
	}
	domain := cmp.Or(vars["E2B_DOMAIN"], defaultDomain)
	return &provider{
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

func (p *provider) Create(ctx context.Context, s box.Spec) (box.Box, error) {
	req := newSandbox{
		Template: cmp.Or(s.Image, defaultTemplate), Timeout: leaseSeconds, Secure: true,
		Internet: s.Network != box.NetworkOff, Metadata: s.Labels(),
	}
	if s.Network == box.NetworkAllowlist {
		names, ranges := s.Allowlist()
		req.Network = network{Allow: append(names, ranges...), Deny: []string{"0.0.0.0/0"}}
	}
	var made sandbox
	err := p.api.Do(ctx, http.MethodPost, "/sandboxes", req, &made)
	if rest.Status(err) == http.StatusNotFound {
		err = fmt.Errorf("%w; on E2B, image names a template: build one from your image, or remove image", err)
	}
	if err != nil {
		return nil, cloud.CreateFailed(err)
	}
	if err := p.checkSize(ctx, made, s); err != nil {
		return nil, err
	}
	return &runner{api: &p.api, path: made.path(), envd: p.envd(made)}, nil
}

// checkSize refuses a sandbox of another size than was asked for, since the template alone sets it.
func (p *provider) checkSize(ctx context.Context, made sandbox, s box.Spec) error {
	if s.CPU == 0 && s.MemoryMB == 0 {
		return nil
	}
	if err := p.api.Do(ctx, http.MethodGet, made.path(), nil, &made); err != nil {
		return err
	}
	if cmp.Or(s.CPU, made.CPU) != made.CPU || cmp.Or(s.MemoryMB, made.MemoryMB) != made.MemoryMB {
		return fmt.Errorf("the template has %g CPUs and %d MB, which E2B cannot change; build a template of the size you want, or remove resources", made.CPU, made.MemoryMB)
	}
	return nil
}

func (p *provider) Destroy(ctx context.Context, name string) error {
	var found []sandbox
	query := url.Values{"metadata": {url.Values{box.NameLabel: {name}}.Encode()}}
	errs := []error{p.api.Do(ctx, http.MethodGet, "/v2/sandboxes?"+query.Encode(), nil, &found)}
	for _, s := range found {
		if s.Metadata[box.NameLabel] == name {
			errs = append(errs, p.api.Delete(ctx, s.path()))
		}
	}
	return errors.Join(errs...)
}

type runner struct {
	api  *rest.API
	path string
	envd envd
}

func (b *runner) Exec(ctx context.Context, c shell.Command) (shell.Exit, error) {
	return box.Run(ctx, b.envd.spawn, c)
}

func (b *runner) Renew(ctx context.Context) error {
	return cloud.GoneIfNotFound(b.api.Poke(ctx, b.path+"/timeout", map[string]int{"timeout": leaseSeconds}))
}
