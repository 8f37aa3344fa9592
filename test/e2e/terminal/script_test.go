// Package terminal_test runs `gateway run`, `gateway chat` and their kin as a user would.
package terminal_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"gateway/test/rig"
	"gateway/test/sim/modelsim"
)

const modelKey = "sk-test-0123456789abcdef"

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "serve-mcp" {
		_ = mcpServer().Run(context.Background(), &mcp.StdioTransport{}) // it ends when the client hangs up
		return
	}
	os.Exit(m.Run())
}

func binary(t testing.TB) string {
	path, err := rig.Binary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// play is the model. It makes the call that a prompt spells out as `call TOOL
// {…}`, and otherwise does as [modelsim.Default].
func play(ctx context.Context, r modelsim.Request) modelsim.Reply {
	last := r.Last()
	line, _, _ := strings.Cut(last.Text, "\n")
	_, call, calls := strings.Cut(line, "call ")
	switch {
	case last.Role == modelsim.Tool:
	case calls:
		name, arguments, _ := strings.Cut(call, " ")
		return modelsim.Reply{Text: "Let me see.", Calls: []modelsim.Call{{Name: name, Arguments: arguments}}}
	case r.Model == "unstreamed" && r.Stream:
		return modelsim.Fail(http.StatusBadRequest, "stream is not supported")
	case line == "hang":
		<-ctx.Done()
	case line == "refuse":
		return modelsim.Fail(http.StatusBadRequest, "no such model \x1b[2J")
	case line == "escapes":
		return modelsim.Reply{Text: "a\x1b]0;title\x07b\u009b2Jc\rd\u202ee 👩‍💻"}
	}
	return modelsim.Default(ctx, r)
}

func mcpServer() *mcp.Server {
	type input struct {
		Text string `json:"text"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "words", Version: "1"}, nil)
	for name, change := range map[string]func(string) string{"upper": strings.ToUpper, "lower": strings.ToLower} {
		mcp.AddTool(server, &mcp.Tool{Name: name, Description: "Change case."}, func(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: change(in.Text)}}}, nil, nil
		})
	}
	return server
}

// website serves all that the scripts fetch.
func website() http.Handler {
	mux, server := http.NewServeMux(), mcpServer()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	for path, page := range map[string][2]string{
		"/page":    {"text/html", "<html><title>Tides</title><body><p>The tide turns twice a day.</p></body></html>"},
		"/search":  {"application/json", `{"results":[{"title":"Tide tables","url":"https://example.com/tides","content":"High at noon."}]}`},
		"/managed": {"application/yaml", "permissions: {deny: [echo forbidden]}"},
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", page[0])
			_, _ = io.WriteString(w, page[1])
		})
	}
	return mux
}

type modelInScript struct{}

// Each script starts in $WORK/project, a git root, with a model and a website of its own.
func TestScripts(t *testing.T) {
	t.Parallel()
	gateway := binary(t)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, RequireUniqueNames: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "asked": asked, "needs": needs, "bare": bare},
		Setup: func(env *testscript.Env) error {
			model, site := modelsim.Start(modelsim.Options{Handler: play}), httptest.NewServer(website())
			env.Defer(site.Close)
			if other, err := net.Listen("tcp", "127.0.0.2:0"); err == nil { // loopback, and not by a built-in name; Linux only
				go http.Serve(other, website()) //nolint:errcheck // it ends when the listener is closed
				env.Defer(func() { other.Close() })
				env.Setenv("OTHER_SITE", "http://"+other.Addr().String())
			}
			env.Defer(model.Close)
			env.Values[modelInScript{}], env.Values[testingInScript{}] = &watched{Server: model}, env.T()
			env.Cd = filepath.Join(env.WorkDir, "project")
			home := filepath.Join(env.WorkDir, "home")
			env.Vars = append(env.Vars, "PATH="+filepath.Dir(gateway)+":"+os.Getenv("PATH"), "HOME="+home, "GORACE=halt_on_error=1 atexit_sleep_ms=0",
				"OPENAI_BASE_URL="+model.URL(), "OPENAI_API_KEY="+modelKey, "SITE="+site.URL, "MCP_SERVER="+self)
			return errors.Join(os.MkdirAll(filepath.Join(env.Cd, ".git"), 0o755), os.MkdirAll(home, 0o700))
		},
	})
}

// exits CODE PROGRAM ARGS… is exec with an exact exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

type watched struct {
	*modelsim.Server
	seen int
}

// asked prints the requests that the model has had since it was last used.
func asked(ts *testscript.TestScript, _ bool, _ []string) {
	model, out := ts.Value(modelInScript{}).(*watched), ts.Stdout()
	if broken := model.Violations(); len(broken) > 0 {
		ts.Fatalf("the model refused requests: %q", broken)
	}
	for _, r := range model.Requests()[model.seen:] {
		model.seen++
		fmt.Fprintf(out, "api: %s\nmodel: %s\nkey: %s\nsystem: %q\n", r.API, r.Model, r.Key, r.System)
		if r.Seed != nil {
			fmt.Fprintln(out, "seed:", *r.Seed)
		}
		for _, tool := range r.Tools {
			fmt.Fprintf(out, "tool: %s %s\n", tool.Name, strings.Join(strings.Fields(string(tool.Schema)), ""))
		}
		for _, m := range r.Messages {
			fmt.Fprintf(out, "%s: %q\n", m.Role, m.Text)
			for _, call := range m.Calls {
				fmt.Fprintf(out, "call: %s %s\n", call.Name, call.Arguments)
			}
		}
	}
}

// needs python3|sandbox skips a script that this machine cannot run, except in CI.
func needs(ts *testscript.TestScript, _ bool, args []string) {
	if err := lacking(args...); err != nil && os.Getenv("CI") == "true" {
		ts.Fatalf("%v", err)
	} else if err != nil {
		ts.Value(testingInScript{}).(testscript.T).Skip(err)
	}
}

type testingInScript struct{}

// bare FOLDER… fails if a folder holds anything.
func bare(ts *testscript.TestScript, _ bool, args []string) {
	for _, dir := range args {
		entries, err := os.ReadDir(ts.MkAbs(dir))
		if ts.Check(err); len(entries) > 0 {
			ts.Fatalf("%s holds %v", dir, entries)
		}
	}
}
