// Package modalsim stands in for Modal: a Python module with the signatures and
// errors of Modal's client, and a server that keeps its sandboxes.
package modalsim

import (
	_ "embed" // for the module
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"gateway/test/sim/boxsim"
)

//go:embed modal.py
var module []byte

type server struct{ *boxsim.Vendor }

// New starts the stand-in. Using it puts the module on PYTHONPATH.
func New(t testing.TB) *boxsim.Vendor {
	boxsim.NeedProgram(t, "python3")
	s, dir := server{boxsim.New(t)}, t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "modal.py"), module, 0o600); err != nil {
		t.Fatal(err)
	}
	s.KeyName, s.Variables = "MODAL_TOKEN_SECRET", map[string]string{
		"MODAL_SERVER_URL": s.URL, "MODAL_TOKEN_ID": "ak-stand-in", "MODAL_CONFIG_PATH": filepath.Join(dir, "absent.toml"), "PYTHONPATH": dir,
	}
	route := s.Guarded("X-Modal-Token-Secret", boxsim.Key)
	route("POST /create/{name}", s.create)
	route("POST /find/{box}", s.With(func(http.ResponseWriter, *http.Request, boxsim.Box) {}))
	route("POST /terminate/{box}", s.With(func(_ http.ResponseWriter, _ *http.Request, b boxsim.Box) { s.Remove(b) }))
	route("POST /exec/{box}", s.With(s.exec))
	return s.Vendor
}

func (s server) create(w http.ResponseWriter, r *http.Request) {
	raw, err := io.ReadAll(r.Body)
	if err != nil || !s.Await() {
		boxsim.Fail(w, http.StatusInternalServerError, "the image build failed")
		return
	}
	s.Add(r.PathValue("name"), raw)
}

func (s server) exec(w http.ResponseWriter, r *http.Request, b boxsim.Box) {
	var req struct {
		Args  []string
		Input string
		Env   map[string]string
	}
	if boxsim.Decode(w, r.Body, &req) == nil {
		return
	}
	w.(http.Flusher).Flush()
	lines := json.NewEncoder(w)
	stdout, stderr := boxsim.Streams(w, func(stream string, piece []byte) { _ = lines.Encode(map[string][]byte{stream: piece}) })
	_ = lines.Encode(map[string]int{"code": s.Exec(b, req.Args, req.Env, req.Input, stdout, stderr)}) // the client may have gone
}
