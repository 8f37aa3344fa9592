// Package flysim stands in for Fly.io's Machines API, after its Go client and OpenAPI definition.
package flysim

import (
	"net/http"
	"strings"
	"testing"

	"gateway/test/sim/boxsim"
)

type server struct{ *boxsim.Vendor }

type machine struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	State string `json:"state"`
}

// New starts the stand-in. Machines are made in the app "sandboxes"; the app "shop" has a secret.
func New(t testing.TB) *boxsim.Vendor {
	s := server{boxsim.New(t)}
	s.KeyName, s.Variables = "FLY_API_TOKEN", map[string]string{"FLY_FLAPS_BASE_URL": s.URL, "FLY_APP_NAME": "sandboxes"}
	const machines = " /v1/apps/sandboxes/machines"
	route := s.Guarded("Authorization", "Bearer "+boxsim.Key)
	route("GET /v1/apps/{app}/secrets", func(w http.ResponseWriter, r *http.Request) {
		secrets := []map[string]string{}
		if r.PathValue("app") == "shop" {
			secrets = append(secrets, map[string]string{"name": "DATABASE_URL", "digest": "0123"})
		}
		boxsim.Reply(w, http.StatusOK, map[string]any{"secrets": secrets})
	})
	route("POST"+machines, s.create)
	route("GET"+machines, func(w http.ResponseWriter, _ *http.Request) {
		all := []machine{}
		for _, b := range s.Boxes() {
			all = append(all, machine{b.ID, b.Name, "started"})
		}
		boxsim.Reply(w, http.StatusOK, all)
	})
	route("GET"+machines+"/{box}", s.With(func(w http.ResponseWriter, _ *http.Request, b boxsim.Box) {
		boxsim.Reply(w, http.StatusOK, machine{b.ID, b.Name, s.State("creating", "started", "failed")})
	}))
	route("DELETE"+machines+"/{box}", s.With(func(w http.ResponseWriter, r *http.Request, b boxsim.Box) {
		if r.URL.Query().Get("force") != "true" {
			boxsim.Fail(w, http.StatusPreconditionFailed, "the machine is still running")
			return
		}
		s.Remove(b)
		boxsim.Reply(w, http.StatusOK, map[string]bool{"ok": true})
	}))
	route("POST"+machines+"/{box}/exec", s.With(s.exec))
	return s.Vendor
}

func (s server) create(w http.ResponseWriter, r *http.Request) {
	var req struct {
		Name, Region string
		Config       struct {
			Image       string
			Metadata    map[string]string
			AutoDestroy bool `json:"auto_destroy"`
			Init        struct{ Exec []string }
			Restart     struct{ Policy string }
			Guest       struct {
				CPUs, GPUs int
				CPUKind    string `json:"cpu_kind"`
				GPUKind    string `json:"gpu_kind"`
				MemoryMB   int    `json:"memory_mb"`
			}
		}
	}
	raw := boxsim.Decode(w, r.Body, &req)
	switch g := req.Config.Guest; {
	case raw == nil:
	case g.GPUs > 0 || g.GPUKind != "":
		boxsim.Fail(w, http.StatusBadRequest, "GPU machines are no longer available")
	case g.CPUKind == "shared" && (g.MemoryMB%256 != 0 || g.MemoryMB < 256*g.CPUs || g.MemoryMB > 2048*g.CPUs),
		g.CPUKind != "shared" && (g.MemoryMB%2048 != 0 || g.MemoryMB < 2048*g.CPUs || g.MemoryMB > 8192*g.CPUs):
		boxsim.Fail(w, http.StatusBadRequest, "invalid config.guest.memory_mb")
	default:
		b := s.Add(req.Name, raw)
		boxsim.Reply(w, http.StatusOK, machine{b.ID, b.Name, "created"})
	}
}

// exec answers only when the program has ended, and leaves out what is zero.
func (s server) exec(w http.ResponseWriter, r *http.Request, b boxsim.Box) {
	var req struct {
		Command []string
		Stdin   string
		Timeout int
	}
	if boxsim.Decode(w, r.Body, &req) == nil {
		return
	}
	var stdout, stderr strings.Builder
	code := s.Exec(b, req.Command, nil, req.Stdin, &stdout, &stderr)
	boxsim.Reply(w, http.StatusOK, struct {
		Code   int    `json:"exit_code,omitempty"`
		Stdout string `json:"stdout,omitempty"`
		Stderr string `json:"stderr,omitempty"`
	}{code, stdout.String(), stderr.String()})
}
