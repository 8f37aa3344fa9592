// Package e2bsim stands in for E2B, after its OpenAPI definition and envd's process.proto.
package e2bsim

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gateway/test/sim/boxsim"
)

type object = map[string]any

type newSandbox struct {
	TemplateID string
	Timeout    int
	Secure     bool
	Internet   bool `json:"allow_internet_access"`
	Metadata   map[string]string
	Network    struct {
		AllowPublicTraffic bool
		AllowOut, DenyOut  []string
	}
}

type server struct {
	*boxsim.Vendor
	lastPID atomic.Int64
	waiting sync.Map // by process id, the channel that takes its input
}

// New starts the stand-in. Its one template is "base", with 2 CPUs and 512 MB.
func New(t testing.TB) *boxsim.Vendor {
	s := &server{Vendor: boxsim.New(t)}
	s.KeyName, s.Variables = "E2B_API_KEY", map[string]string{"E2B_API_URL": s.URL, "E2B_SANDBOX_URL": s.URL}
	route := s.Guarded("X-API-Key", boxsim.Key)
	route("POST /sandboxes", s.create)
	route("GET /v2/sandboxes", s.list)
	route("GET /sandboxes/{box}", s.With(func(w http.ResponseWriter, _ *http.Request, b boxsim.Box) {
		boxsim.Reply(w, http.StatusOK, describe(b))
	}))
	route("DELETE /sandboxes/{box}", s.With(func(w http.ResponseWriter, _ *http.Request, b boxsim.Box) {
		s.Remove(b)
		w.WriteHeader(http.StatusNoContent)
	}))
	route("POST /sandboxes/{box}/timeout", s.With(func(w http.ResponseWriter, r *http.Request, b boxsim.Box) {
		if status := s.Ending(); status != 0 {
			s.Remove(b)
			boxsim.Fail(w, status, "the sandbox is past its longest life, or changing state")
		} else if boxsim.Decode(w, r.Body, &struct{ Timeout int }{}) != nil {
			w.WriteHeader(http.StatusNoContent)
		}
	}))
	s.envd("Start", s.start)
	s.envd("SendInput", s.sendInput)
	return s.Vendor
}

func (s *server) create(w http.ResponseWriter, r *http.Request) {
	var req newSandbox
	switch raw := boxsim.Decode(w, r.Body, &req); {
	case raw == nil:
	case req.TemplateID != "base":
		boxsim.Fail(w, http.StatusNotFound, "template '"+req.TemplateID+"' not found")
	case req.Timeout > 3600:
		boxsim.Fail(w, http.StatusBadRequest, "timeout cannot be greater than 1 hour")
	case !s.Await():
		boxsim.Fail(w, http.StatusInternalServerError, "the sandbox could not be placed")
	default:
		b := s.Add("", raw)
		boxsim.Reply(w, http.StatusCreated, object{
			"sandboxID": b.ID, "templateID": "base", "envdVersion": "0.4.0", "domain": nil,
			"envdAccessToken": "envd-" + b.ID, "trafficAccessToken": "traffic-" + b.ID,
		})
	}
}

func metadata(b boxsim.Box) map[string]string {
	var req newSandbox
	_ = json.Unmarshal(b.Request, &req) // it was decoded once already
	return req.Metadata
}

func describe(b boxsim.Box) object {
	return object{"sandboxID": b.ID, "state": "running", "cpuCount": 2, "memoryMB": 512, "metadata": metadata(b)}
}

func (s *server) list(w http.ResponseWriter, r *http.Request) {
	want, _ := url.ParseQuery(r.URL.Query().Get("metadata"))
	found := []object{}
	for _, b := range slices.DeleteFunc(s.Boxes(), func(b boxsim.Box) bool {
		for key := range want {
			if metadata(b)[key] != want.Get(key) {
				return true
			}
		}
		return false
	}) {
		found = append(found, describe(b))
	}
	boxsim.Reply(w, http.StatusOK, found)
}

// envd adds a method of the agent inside each sandbox.
func (s *server) envd(method string, serve func(http.ResponseWriter, *http.Request, boxsim.Box)) {
	s.Mux.HandleFunc("POST /process.Process/"+method, func(w http.ResponseWriter, r *http.Request) {
		id := r.Header.Get("E2b-Sandbox-Id")
		if user, _, _ := r.BasicAuth(); user == "" || r.Header.Get("X-Access-Token") != "envd-"+id {
			boxsim.Fail(w, http.StatusUnauthorized, "unauthenticated")
			return
		}
		r.SetPathValue("box", id)
		s.With(serve)(w, r)
	})
}

func (s *server) sendInput(w http.ResponseWriter, r *http.Request, _ boxsim.Box) {
	var req struct {
		Process struct{ PID int64 }
		Input   struct{ Stdin []byte }
	}
	if boxsim.Decode(w, r.Body, &req) == nil {
		return
	}
	input, ok := s.waiting.LoadAndDelete(req.Process.PID)
	if !ok {
		boxsim.Fail(w, http.StatusNotFound, "process not found")
		return
	}
	input.(chan string) <- string(req.Input.Stdin)
	boxsim.Reply(w, http.StatusOK, object{})
}

// start holds back a process that has an input until its one piece has come.
func (s *server) start(w http.ResponseWriter, r *http.Request, b boxsim.Box) {
	var head [5]byte
	if _, err := io.ReadFull(r.Body, head[:]); err != nil || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/connect+json") {
		boxsim.Fail(w, http.StatusUnsupportedMediaType, "not a Connect stream")
		return
	}
	var req struct {
		Stdin   *bool
		Process struct {
			Cmd  string
			Args []string
			Envs map[string]string
		}
	}
	if boxsim.Decode(w, io.LimitReader(r.Body, int64(binary.BigEndian.Uint32(head[1:]))), &req) == nil {
		return
	}
	send := func(flags byte, message object) {
		data, _ := json.Marshal(message)
		_, _ = w.Write(append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(data))), data...))
	}
	event := func(kind string, body object) { send(0, object{"event": object{kind: body}}) }
	w.Header().Set("Content-Type", "application/connect+json")
	pid, sent := s.lastPID.Add(1), make(chan string, 1)
	if req.Stdin == nil || *req.Stdin {
		s.waiting.Store(pid, sent)
	} else {
		sent <- ""
	}
	event("start", object{"pid": pid})
	event("keepalive", object{})
	w.(http.Flusher).Flush()
	var input string
	select {
	case input = <-sent:
	case <-r.Context().Done():
		return
	}
	stdout, stderr := boxsim.Streams(w, func(stream string, piece []byte) { event("data", object{stream: piece}) })
	code := s.Exec(b, append([]string{req.Process.Cmd}, req.Process.Args...), req.Process.Envs, input, stdout, stderr)
	event("end", object{"exitCode": code, "exited": true})
	send(2, object{})
}
