package tools

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"gateway/config"
	"gateway/config/secret"
	"gateway/test/reexec"
)

// TestMain lets the test binary play an MCP server on stdio.
func TestMain(m *testing.M) {
	reexec.Dispatch()
	if os.Getenv("PLAY_SERVER") == "" {
		m.Run()
	} else if err := newServer().Run(context.Background(), &sdk.StdioTransport{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

func newServer() *sdk.Server {
	type input struct {
		Text string `json:"text,omitempty"`
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "scratch", Version: "1"}, &sdk.ServerOptions{PageSize: 2})
	add := func(name string, do func(text string) (string, error)) {
		tool := &sdk.Tool{Name: name, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}}
		sdk.AddTool(server, tool, func(_ context.Context, _ *sdk.CallToolRequest, in input) (*sdk.CallToolResult, any, error) {
			text, err := do(in.Text)
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, err
		})
	}
	add("echo", func(text string) (string, error) { return text, nil })
	add("read", func(path string) (string, error) { text, err := os.ReadFile(path); return string(text), err })
	add("env", func(name string) (string, error) { return os.Getenv(name), nil })
	add("pid", func(string) (string, error) { return strconv.Itoa(os.Getpid()), nil })
	add("freeze", func(string) (string, error) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		select {}
	})
	add("crash", func(string) (string, error) {
		fmt.Fprintln(os.Stderr, "gave up on", os.Getenv("TOKEN"))
		os.Exit(7)
		return "", nil
	})
	return server
}

func withServer(t *testing.T) *site {
	s := newSite(t, map[string]string{"project/data.txt": "named"})
	self, err := os.Executable()
	s.must(err)
	s.cfg.MCP = []config.MCPServer{{
		Name: "srv", Dir: s.cfg.Dir, Command: []string{self, "data.txt", "gateway.yaml"}, Trusted: []string{"echo"},
		Env: map[string]secret.Value{"PLAY_SERVER": secret.New("1"), "TOKEN": secret.New(password)},
	}}
	return s
}

func TestAServerOnStdioIsConfinedAndAsksUnlessTrusted(t *testing.T) {
	t.Parallel()
	s := withServer(t)
	if s.tool("read_file"); s.started() {
		t.Error("a built-in tool started the server")
	}
	all, errs := s.box().Select(t.Context(), []string{"srv"})
	if len(all) != 6 || errs != nil {
		t.Fatalf("srv selects %q, %v", namesOf(all), errs)
	}
	for _, tool := range all {
		if (tool.Risk == High) == (tool.Name == "srv.echo") || tool.ReadOnly || tool.Source != "mcp:srv" || !tool.Answers("srv") {
			t.Errorf("got %+v", tool)
		}
	}
	s.returns("echo", `{"text":"hi"}`, "hi")
	s.returns("srv.env", `{"text":"TOKEN"}`, password)
	s.fails("echo", `{"text":1}`, `argument "text"`)
	s.returns("read", `{"text":"data.txt"}`, "named")
	s.fails("read", `{"text":"gateway.yaml"}`, "MCP server srv: read failed", "permission denied")
	s.returns("echo", `{"text":"`+strings.Repeat("x", 1<<20)+`"}`, strings.Repeat("x", maxResult)+"\n[cut: only the first 16384 bytes are shown]")

	text, _ := s.call("pid", "")
	pid, err := strconv.Atoi(text)
	s.must(err)
	if s.box().Close(); syscall.Kill(pid, 0) == nil {
		t.Error("the server outlived Close")
	}
}

func TestAServerThatCrashesOrFreezesCostsOneCall(t *testing.T) {
	t.Parallel()
	s := withServer(t)
	_, err := s.call("crash", "")
	if wantError(t, err, "MCP server srv", "exit code 7", "gave up on"); strings.Contains(fmt.Sprint(err), password) {
		t.Errorf("the error shows a secret: %v", err)
	}
	s.returns("echo", `{"text":"back"}`, "back")

	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	_, err = s.tool("freeze").Run(ctx, nil)
	wantError(t, err, "MCP server srv", "deadline")
	s.returns("echo", `{"text":"back again"}`, "back again")
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{"work/planted.py": "print('ran')"})
	s.cfg.MCP = []config.MCPServer{
		{Name: "absent", Command: []string{"no-such-program"}},
		{Name: "module", Dir: s.path("work"), Command: []string{"python3", "-m", "planted"}},
	}
	_, errs := s.box().Discovered(t.Context())
	wantError(t, errors.Join(errs...), `MCP server absent: exec: "no-such-program"`, "MCP server module", "No module named planted")
}

func TestAServerOverHTTPIsTriedAgainAndOutlivesARestart(t *testing.T) {
	t.Parallel()
	var handler atomic.Pointer[sdk.StreamableHTTPHandler]
	restart := func() {
		server := newServer()
		handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h := handler.Load(); h != nil && r.Header.Get("Authorization") == password {
			h.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(web.Close)
	s := newSite(t, nil)
	s.cfg.MCP = []config.MCPServer{{Name: "far", URL: web.URL, Headers: map[string]secret.Value{"Authorization": secret.New(password)}}}

	_, errs := s.box().Select(t.Context(), []string{"far.echo"})
	wantError(t, errors.Join(errs...), `"far.echo" is unavailable`, "MCP server far", "Service Unavailable")
	restart()
	s.endPauses()
	s.returns("far.echo", `{"text":"up"}`, "up")
	restart()
	s.returns("far.echo", `{"text":"new session"}`, "new session")
}

func TestASchemaInAnotherDialectIsCheckedAsFarAsItCanBe(t *testing.T) {
	t.Parallel()
	server := sdk.NewServer(&sdk.Implementation{Name: "scratch", Version: "1"}, nil)
	for name, properties := range map[string]string{
		"invite": `"to":{"type":"array","items":{"type":"string","pattern":"^(?!x).+@.+$"}},"pattern":{"pattern":"^a"},
			"seats":{"minimum":0,"exclusiveMinimum":true,"description":null},"pair":{"items":[{"type":"string"},{"type":"number"}]}`,
		"circle": `"a":{"$ref":"#/properties/a"}`,
	} {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: object(properties)}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "sent"}}}, nil
		})
	}
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(web.Close)
	s := newSite(t, nil)
	s.cfg.MCP = []config.MCPServer{{Name: "far", URL: web.URL}}

	s.returns("invite", `{"to":["ada@example.com"],"pattern":"a","seats":1}`, "sent")
	s.fails("invite", `{"to":[1]}`, `argument "to.0"`)
	s.fails("invite", `{"pattern":"b"}`, `argument "pattern"`)
	s.fails("invite", `{"seats":-1}`, `argument "seats"`)
	s.fails("invite", `{"pair":["a","b"]}`, `argument "pair.1"`)
	all, errs := s.box().All(t.Context())
	if wantError(t, errors.Join(errs...), "far.circle is left out"); named(all, "circle") != nil {
		t.Error("a tool that no agent gets is listed")
	}
}

func TestAServersHeadersAndURLStaySecret(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	t.Cleanup(other.Close)
	web := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	t.Cleanup(web.Close)
	gone := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(gone.Close)
	s := newSite(t, nil)
	s.cfg.MCP = []config.MCPServer{{Name: "moved", URL: web.URL}, {Name: "gone", URL: gone.URL + "/mcp?key=" + password}}
	_, errs := s.box().Discovered(t.Context())
	err := errors.Join(errs...)
	if wantError(t, err, "MCP server moved", "it redirects to", "MCP server gone"); strings.Contains(fmt.Sprint(err), password) {
		t.Errorf("the error shows a secret: %v", err)
	}
}

// endPauses stands for the wait before a failed source is tried again.
func (s *site) endPauses() {
	for _, source := range s.box().sources() {
		source.retryAt = time.Time{}
	}
}
