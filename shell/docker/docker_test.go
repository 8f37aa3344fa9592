package docker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/test/sim/dockertest"
)

func specOf(t *testing.T, image string) box.Spec {
	return box.Spec{
		Name: "gateway-" + strings.ToLower(rand.Text()), Instance: "test", Workspace: t.TempDir(),
		Variables:   new(config.Config).Environ(),
		Environment: config.Environment{Image: image, WorkingDir: "/workspace", CPU: 1, MemoryMB: 128, Network: "off"},
	}
}

func TestCommandsRunAsAnOrdinaryGatewaysUser(t *testing.T) {
	s := specOf(t, dockertest.Busybox(t, nil))
	r, err := plan(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	uid := os.Getuid()
	if uid == 0 {
		uid, r.user = 4242, "4242:4242"
		if err := os.Chown(s.Workspace, uid, uid); err != nil {
			t.Fatal(err)
		}
	}
	defer remove(context.Background(), s) //nolint:errcheck // the image's clean-up follows
	defer r.Close()
	if err := r.start(t.Context(), func(context.Context, shell.Runner, ...box.Step) error { return nil }); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	script := `whoami; touch made ~/x /usr/local/bin/tool; touch /bin/x 2>/dev/null || grep CapBnd /proc/self/status`
	if _, err := r.Run(t.Context(), shell.Command{Script: script, Dir: s.WorkingDir, Output: &out}); err != nil || out.String() != "gateway\nCapBnd:\t0000000000000000\n" {
		t.Errorf("%q, %v", out.String(), err)
	}
	if info, err := os.Stat(filepath.Join(s.Workspace, "made")); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != uid {
		t.Errorf("the file is not the user's: %v", err)
	}
}

// A newer engine, with no registry behind it, is played by a server on loopback.
func TestPullOnAnEngineThatDroppedOurVersion(t *testing.T) {
	mux := http.NewServeMux()
	answer := func(pattern, body string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, strings.ReplaceAll(body, "IMAGE", r.FormValue("fromImage")))
		})
	}
	answer("GET /version", `{"MinAPIVersion":"1.44"}`)
	answer("GET /v1.44/info", `{"MemoryLimit":true,"CpuCfsQuota":true,"PidsLimit":true}`)
	answer("POST /v1.44/images/create", `{"status":"Pulling"}`+"\n"+`{"error":"no manifest for IMAGE"}`)
	server := httptest.NewServer(mux)
	defer server.Close()
	t.Setenv("DOCKER_HOST", "tcp://"+server.Listener.Addr().String())
	t.Setenv("DOCKER_TLS_VERIFY", "")
	_, err := start(t.Context(), specOf(t, "example.com:5000/tools"), nil)
	if err == nil || !strings.Contains(err.Error(), "no manifest for example.com:5000/tools:latest") {
		t.Errorf("got %v", err)
	}
}

func TestGPURequests(t *testing.T) {
	for gpu, want := range map[string]string{
		"":           `null`,
		"all":        `[{"Count":-1,"Capabilities":[["gpu"]]}]`,
		"2":          `[{"Count":2,"Capabilities":[["gpu"]]}]`,
		"device=0,2": `[{"DeviceIDs":["0","2"],"Capabilities":[["gpu"]]}]`,
	} {
		requests, ok := gpuRequests(gpu)
		if got, _ := json.Marshal(requests); !ok || string(got) != want {
			t.Errorf("%q gave %s", gpu, got)
		}
	}
}
