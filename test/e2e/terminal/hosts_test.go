package terminal_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"gateway/shell/local"
	"gateway/test/sim/boxsim"
)

// serve starts a server on loopback, and returns its host:port.
func serve(t *testing.T) string {
	boxsim.Need(t, "a kernel that can filter connections", local.CannotIntercept())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "served") }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestAHostIsAskedAboutAtThePrompt(t *testing.T) {
	t.Parallel()
	host := serve(t)
	for keys, want := range map[string]string{"y\n": "served", "n\n": "Not allowed to connect to " + host} {
		d := newDesk(t, play)
		s := d.sit(d.command("run", "--dangerously-skip-approval", "run curl -sS "+host))
		s.see("| connect to " + host)
		s.see("Approve?")
		s.press(keys)
		s.see(want)
		s.exits(0)
	}
}

func TestAPromptEndsWithTheCommandThatAsked(t *testing.T) {
	t.Parallel()
	host, d := serve(t), newDesk(t, play)
	fifo := filepath.Join(d.Workdir, "go")
	d.check(unix.Mkfifo(fifo, 0o600))
	s := d.sit(d.command("run", "--dangerously-skip-approval", "run curl -sS "+host+" & echo >go"))
	s.see("Approve?")
	defer d.awaitWriter(fifo).Close()
	s.see("the command ended before anyone had answered")
	s.exits(0)
}

func TestAWorkflowsStepAsksAboutAPrivateHost(t *testing.T) {
	t.Parallel()
	host, d := serve(t), newDesk(t, play)
	d.write("job.yaml", fmt.Sprintf("type: job\nsteps:\n  - run: curl -sS %[1]s\n  - run: curl -sS %[1]s && echo twice\n", host))
	s := d.sit(d.command("run", "--workflow", "job.yaml"))
	s.see("Approve?")
	s.press("h\n")
	s.see("served\ntwice")
	s.exits(0)

	out, err := d.command("run", "--workflow", "job.yaml").CombinedOutput()
	if err == nil || strings.Contains(string(out), "served") || !strings.Contains(string(out), `sandbox: {hosts: ["`+host+`"]}`) {
		t.Errorf("with no terminal: %v\n%s", err, out)
	}
}
