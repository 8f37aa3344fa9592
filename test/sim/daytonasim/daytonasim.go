// Package daytonasim stands in for Daytona, after its OpenAPI definition and its toolbox's source.
package daytonasim

import (
	"net/http"
	"strings"
	"testing"

	"gateway/test/sim/boxsim"
)

type server struct{ *boxsim.Vendor }

// New starts the stand-in.
func New(t testing.TB) *boxsim.Vendor {
	s := server{boxsim.New(t)}
	s.KeyName, s.Variables = "DAYTONA_API_KEY", map[string]string{"DAYTONA_API_URL": s.URL + "/api"}
	route := s.Guarded("Authorization", "Bearer "+boxsim.Key)
	route("POST /api/sandbox", s.create)
	route("GET /api/sandbox/{box}", s.With(func(w http.ResponseWriter, _ *http.Request, b boxsim.Box) {
		s.describe(w, b, s.State("building_snapshot", "started", "build_failed"))
	}))
	route("DELETE /api/sandbox/{box}", s.With(func(w http.ResponseWriter, _ *http.Request, b boxsim.Box) {
		if s.State("starting", "", "") != "" {
			boxsim.Fail(w, http.StatusConflict, "Sandbox state change in progress")
			return
		}
		s.Remove(b)
		s.describe(w, b, "destroying")
	}))
	route("POST /api/sandbox/{box}/last-activity", s.With(func(w http.ResponseWriter, _ *http.Request, _ boxsim.Box) {
		w.WriteHeader(http.StatusCreated)
	}))
	route("POST /toolbox/{box}/process/execute", s.With(s.execute))
	return s.Vendor
}

func (s server) describe(w http.ResponseWriter, b boxsim.Box, state string) {
	body := map[string]string{"id": b.ID, "name": b.Name, "state": state, "toolboxProxyUrl": s.URL + "/toolbox/"}
	if state == "build_failed" {
		body["errorReason"] = "the image could not be pulled"
	}
	boxsim.Reply(w, http.StatusOK, body)
}

func (s server) create(w http.ResponseWriter, r *http.Request) {
	var req struct {
		Name, Target, NetworkAllowList, DomainAllowList        string
		Labels                                                 map[string]string
		BuildInfo                                              struct{ DockerfileContent string }
		CPU, Memory, GPU, AutoStopInterval, AutoDeleteInterval int
		GPUType                                                []string
		NetworkBlockAll                                        bool
	}
	switch raw := boxsim.Decode(w, r.Body, &req); {
	case raw == nil:
	case !strings.HasPrefix(req.BuildInfo.DockerfileContent, "FROM "):
		boxsim.Fail(w, http.StatusBadRequest, "resources cannot be set on a snapshot")
	case req.NetworkAllowList != "" && !strings.Contains(req.NetworkAllowList, "/"):
		boxsim.Fail(w, http.StatusBadRequest, "a network needs a prefix length")
	case strings.Contains(req.NetworkAllowList, ":"):
		boxsim.Fail(w, http.StatusBadRequest, "a network must be IPv4")
	case req.NetworkAllowList != "" && req.DomainAllowList != "":
		boxsim.Fail(w, http.StatusBadRequest, "only one of the two lists may be given")
	default:
		s.describe(w, s.Add(req.Name, raw), "pending_build")
	}
}

// execute writes the line to a shell's input, and answers with both outputs as one once it has ended.
func (s server) execute(w http.ResponseWriter, r *http.Request, b boxsim.Box) {
	var req struct {
		Command string
		Timeout int
	}
	if boxsim.Decode(w, r.Body, &req) == nil {
		return
	}
	var out strings.Builder
	code := s.Exec(b, []string{"/bin/sh"}, nil, req.Command, &out, &out)
	boxsim.Reply(w, http.StatusOK, map[string]any{"exitCode": code, "result": out.String()})
}
