package python

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/shell/local"
)

// What tools can do, and their confinement, is tested through package tools.

var echo = &File{Path: "echo.py", Source: []byte("def echo(n: int): return n\n")}

func newHost(t *testing.T, env ...string) *Host {
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	t.Parallel()
	dir := t.TempDir()
	runner := local.New(local.Options{Workspace: dir, Home: dir, Sandbox: config.Sandbox{Off: true}, Env: env})
	h := New(Options{Runner: runner, Workspace: dir, Log: zap.NewNop()})
	t.Cleanup(func() { h.Close(); runner.Close() })
	return h
}

func TestEachCallOfABurstGetsItsOwnAnswer(t *testing.T) {
	h := newHost(t)
	var calls sync.WaitGroup
	for n := range 4 * maxChildren {
		calls.Go(func() {
			if got, err := h.Call(t.Context(), echo, "echo", fmt.Appendf(nil, `{"n":%d}`, n)); got != strconv.Itoa(n) {
				t.Errorf("call %d got %q, %v", n, got, err)
			}
		})
	}
	calls.Wait()
}

func TestOnlyIdleSparesRetire(t *testing.T) {
	h := newHost(t)
	var taken []*child
	for range 3 {
		c, err := h.take(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		taken = append(taken, c)
	}
	h.give(taken[0])
	h.give(taken[1])
	for i, c := range taken {
		if h.retire(c); (c.life.Err() != nil) != (i == 1) {
			t.Errorf("child %d: ended by %v", i, context.Cause(c.life))
		}
	}
}

func TestAChildThatEndedAtRestCostsNoCall(t *testing.T) {
	h := newHost(t)
	c, err := h.take(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	h.give(c)
	c.process.Kill()
	<-c.life.Done()
	if got, err := h.Call(t.Context(), echo, "echo", json.RawMessage(`{"n":1}`)); got != "1" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWithoutPythonTheErrorSaysSo(t *testing.T) {
	_, err := newHost(t, "PATH="+t.TempDir()).Load(t.Context(), echo)
	if err == nil || !strings.HasPrefix(err.Error(), "echo.py: cannot start python3") {
		t.Errorf("got %v", err)
	}
}
