package chat_test

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateway/test/rig"
)

// writeVariables replaces gateway.env in one step.
func writeVariables(r *rig.Rig, text string) {
	r.T.Helper()
	draft := filepath.Join(r.Dir, "draft.env")
	r.Must(os.WriteFile(draft, []byte(text), 0o600))
	r.Must(os.Rename(draft, filepath.Join(filepath.Dir(r.Config), "gateway.env")))
}

// changeVariables writes gateway.env, and waits for the daemon to log the outcome.
func changeVariables(r *rig.Rig, text string, outcome ...string) {
	r.T.Helper()
	from := len(r.Daemon.Log())
	writeVariables(r, text)
	_, err := r.Daemon.AwaitLog(r.Context(), from, outcome...)
	r.Must(err)
}

func TestARotatedVariableReachesTheNextCommandUnlessTheReloadFails(t *testing.T) {
	t.Parallel()
	r := rig.New(t, platforms["telegram"]())
	r.Configure(rig.Config{
		Channel: solo + "approval_mode: ${MODE:-channel}\napproval_http_port: ${PAGES:-0}",
		Top:     "sandbox: {env: [REGION, EXTRA]}",
	})
	writeVariables(r, "REGION=north\nEXTRA=here\nUNLISTED=leaked\nTZ=Asia/Tokyo")
	r.Start()
	wantSeen := func(want string) {
		t.Helper()
		r.Await(r.Tell(owner, `/run echo "$REGION,$EXTRA,$UNLISTED,$TZ" > seen`), "Exit code 0")
		wantFile(t, r, "seen", want+"\n")
	}
	wantSeen("north,here,,Asia/Tokyo")

	changeVariables(r, "REGION=south", "config reloaded")
	wantSeen("south,,,")

	// A port that is taken fails a reload at its last step.
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	r.Must(err)
	defer taken.Close()
	port := taken.Addr().(*net.TCPAddr).Port
	changeVariables(r, fmt.Sprint("REGION=east\nEXTRA=new\nMODE=http\nPAGES=", port), "reload failed", "cannot listen")
	wantSeen("south,,,")

	changeVariables(r, "REGION=west\nMODE=nonsense", "reload failed", "approval_mode")
	wantSeen("south,,,")
}

func TestTheProxyAndTheAuthorityOfGatewayEnvAreUsed(t *testing.T) {
	t.Parallel()
	r := rig.New(t, platforms["telegram"]())
	model, err := url.Parse(r.Model.URL())
	r.Must(err)
	proxy := &httputil.ReverseProxy{Rewrite: func(req *httputil.ProxyRequest) { req.Out.URL.Host = model.Host }}
	server := httptest.NewTLSServer(proxy)
	defer server.Close()
	authority := filepath.Join(r.Dir, "authority.pem")
	r.Must(os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))

	// Only the proxy knows this name, and only the authority vouches for the proxy.
	r.Env = slices.DeleteFunc(r.Env, func(pair string) bool { return strings.HasPrefix(pair, "OPENAI_BASE_URL=") })
	variables := "OPENAI_BASE_URL=http://model.invalid/v1\nSSL_CERT_FILE=" + authority + "\n"
	writeVariables(r, variables+"HTTP_PROXY="+server.URL)
	r.Configure(rig.Config{Channel: solo})
	r.Start()
	r.Await(r.Tell(owner, "hello"), "echo: hello")
	out, _ := r.CLI("run", "--config", r.Config, "by hand")
	wantContains(t, "the answer", out, "echo: by hand")

	changeVariables(r, variables, "need a restart", "HTTP_PROXY")
	r.Await(r.Tell(owner, "again"), "echo: again")
}
