// Package docker runs commands in containers, through the Engine API.
//
// Start at [Backend]. The workspace is mounted at working_dir and commands run as
// the gateway's own user, with limits and no added privileges. A container ends
// when the gateway does, however it ends. What packages and setup produce is
// kept as an image.
package docker

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"gateway/shell"
	"gateway/shell/box"
)

// Backend describes Docker.
var Backend = box.Backend{
	Name: "docker", Prefix: "DOCKER_", Sized: true, Check: check, Start: start, Remove: remove,
	CanAsk: runtime.GOOS == "linux", // the proxy is a copy of this program
}

func check(s box.Spec, r *box.Refusals) {
	_, ok := gpuRequests(s.GPU)
	r.If("resources.gpu", !ok, fmt.Sprintf("pick a GPU by the name %q", s.GPU), "set resources.gpu to all, a count or device=ID,ID")
	r.If("working_dir", s.WorkingDir == "/", "mount the workspace at /", "set working_dir to a folder such as /workspace")
	r.If("resources.memory_mb", s.MemoryMB < 6, "run in less than 6 MB", "raise resources.memory_mb")
	r.If("resources.cpu", s.CPU < 0.01, "give less than 0.01 CPUs", "raise resources.cpu")
}

const rootUser = "0:0"

type engineInfo struct {
	MemoryLimit, CPUCfsQuota, PidsLimit bool
	SecurityOptions                     []string
}

func start(ctx context.Context, s box.Spec, prepare box.Prepare) (shell.Runner, error) {
	r, err := plan(ctx, s)
	if err != nil {
		return nil, box.NothingMade(err)
	}
	return r, r.start(ctx, prepare)
}

// plan does all that can fail before anything is made.
func plan(ctx context.Context, s box.Spec) (*runner, error) {
	e, err := connect(ctx, s.Variables)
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
	r := &runner{engine: e, user: fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())}
	r.Runner = box.Runner{Spec: s, Spawn: r.spawn}
	if slices.Contains(info.SecurityOptions, "name=rootless") {
		r.user = rootUser // which such an engine maps to the user who runs it
	}
	if r.mounts, err = mounts(s, e.socket); err != nil {
		return nil, err
	}
	if r.workspace, err = os.Stat(s.Workspace); err != nil {
		return nil, err
	}
	base, err := e.ensureImage(ctx, s.Image)
	r.base = base.ID
	return r, err
}

func remove(ctx context.Context, s box.Spec) error {
	e, err := connect(ctx, s.Variables)
	if err != nil {
		return err
	}
	defer e.close()
	filter := "filters=" + url.QueryEscape(`{"label":["`+box.NameLabel+"="+s.Name+`"]}`)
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
