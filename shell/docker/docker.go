// Package docker runs commands in containers, through the Engine API.
//
// Start at [Open]. The workspace is mounted at working_dir and commands run as
// the gateway's own user, with limits and no added privileges. A container ends
// when the gateway does, however it ends. What packages and setup produce is
// kept as an image.
package docker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"gateway/shell/box"
)

// Check refuses what Docker cannot give.
func Check(s box.Spec, r *box.Refusals) {
	_, ok := gpuRequests(s.GPU)
	r.If(!ok, fmt.Sprintf("pick a GPU by the name %q", s.GPU), "set resources.gpu to all, a count or device=ID,ID")
	r.If(s.WorkingDir == "/", "mount the workspace at /", "set working_dir to a folder such as /workspace")
	r.If(s.MemoryMB < 6, "run in less than 6 MB", "raise resources.memory_mb")
	r.If(s.CPU < 0.01, "give less than 0.01 CPUs", "raise resources.cpu")
}

const rootUser = "0:0"

// provider makes one box, or destroys what an earlier process made.
type provider struct {
	engine *engine
	user   string // uid:gid of commands
	runner *runner
}

// Open reads DOCKER_HOST, DOCKER_TLS_VERIFY and DOCKER_CERT_PATH.
func Open(vars map[string]string) (box.Provider, error) {
	e, err := newEngine(vars)
	if err != nil {
		return nil, err
	}
	return &provider{engine: e, user: fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())}, nil
}

type engineInfo struct {
	MemoryLimit, CPUCfsQuota, PidsLimit bool
	SecurityOptions                     []string
}

func (p *provider) Create(ctx context.Context, s box.Spec) (box.Box, error) {
	b, err := p.plan(ctx, s)
	if err != nil {
		return nil, box.NothingMade(err)
	}
	p.runner = b
	return b, b.start(ctx)
}

// plan does all that can fail before anything is made.
func (p *provider) plan(ctx context.Context, s box.Spec) (*runner, error) {
	e, err := p.engine.connect(ctx)
	if err != nil {
		return nil, err
	}
	var info engineInfo
	if err := e.get(ctx, "/info", &info); err != nil {
		return nil, err
	}
	if !info.MemoryLimit || !info.CPUCfsQuota || !info.PidsLimit {
		return nil, errors.New("this Docker engine cannot limit CPU, memory and processes; give it the cpu, memory and pids cgroup controllers")
	}
	b := &runner{engine: e, spec: s, user: p.user}
	if slices.Contains(info.SecurityOptions, "name=rootless") {
		b.user = rootUser // which such an engine maps to the user who runs it
	}
	if b.mounts, err = mounts(s, e.socket); err != nil {
		return nil, err
	}
	base, err := e.ensureImage(ctx, s.Image)
	b.base = base.ID
	return b, err
}

func (p *provider) Destroy(ctx context.Context, name string) error {
	if p.runner != nil {
		defer p.runner.untether()
	}
	defer p.engine.Transport.(*http.Transport).CloseIdleConnections()
	e, err := p.engine.connect(ctx)
	if err != nil {
		return err
	}
	filter := "filters=" + url.QueryEscape(`{"label":["`+box.NameLabel+"="+name+`"]}`)
	var containers, networks []struct{ ID string }
	errs := []error{e.get(ctx, "/containers/json?all=1&"+filter, &containers), e.get(ctx, "/networks?"+filter, &networks)}
	for _, c := range containers {
		errs = append(errs, e.remove(ctx, c.ID))
	}
	for _, n := range networks {
		errs = append(errs, e.Delete(ctx, "/networks/"+n.ID))
	}
	return errors.Join(errs...)
}

type deviceRequest struct {
	Count        int      `json:",omitempty"`
	DeviceIDs    []string `json:",omitempty"`
	Capabilities [][]string
}

// gpuRequests reads resources.gpu as `docker run --gpus` would.
func gpuRequests(gpu string) (requests []deviceRequest, ok bool) {
	r := deviceRequest{Capabilities: [][]string{{"gpu"}}}
	ids, byID := strings.CutPrefix(gpu, "device=")
	switch count, err := strconv.Atoi(gpu); {
	case gpu == "" || gpu == "0":
		return nil, true
	case gpu == "all":
		r.Count = -1
	case byID && ids != "":
		r.DeviceIDs = strings.Split(ids, ",")
	case err == nil && count > 0:
		r.Count = count
	default:
		return nil, false
	}
	return []deviceRequest{r}, true
}
