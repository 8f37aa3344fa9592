package fence_test

import (
	"context"
	"fmt"

	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"gateway/shell/local"
	"gateway/test/rig"
	"gateway/test/sim/boxsim"
	"gateway/test/sim/modelsim"
)

// site is a server of the test's own, on loopback.
type site struct {
	host, url string
	visits    atomic.Int32
}

func newSite(t *testing.T) *site {
	boxsim.Need(t, "a kernel that can filter connections", local.CannotIntercept())
	s := &site{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "visit %d\n", s.visits.Add(1))
	}))
	t.Cleanup(server.Close)
	s.host, s.url = server.Listener.Addr().String(), server.URL
	return s
}

// get fetches the site's page with no URL in the command, so that no card can show the host beforehand.
func (s *site) get() string { return "curl -sS " + s.host }

func (s *site) wantNoVisit(t *testing.T) {
	t.Helper()
	if got := s.visits.Load(); got != 0 {
		t.Errorf("the server had %d visits, want none", got)
	}
}

func TestAnUnlistedHostWaitsForItsCard(t *testing.T) {
	r, s, listed := newRig(t), newSite(t), newSite(t)
	r.Configure(rig.Config{Channel: defaults.Channel, Top: fmt.Sprintf("sandbox: {hosts: [%q]}", listed.host)})
	r.Start()
	wantOutput(r, listed.get(), "visit 1")

	// A denial refuses the connection, and the model goes on.
	mark := r.Tell(owner, "run "+s.get())
	card := r.AwaitCard(mark, "connect to "+s.host)
	r.Await(mark, "PRIVATE", s.get(), `sandbox: {hosts: ["`+s.host+`"]}`)
	r.Press(card, owner, "Deny")
	r.Await(mark, "result: Exit code 7", "Not allowed to connect to "+s.host+": denied by")
	s.wantNoVisit(t)

	mark = r.Tell(owner, "/run "+s.get()+" && "+s.get())
	r.Press(r.AwaitCard(mark, "connect to "+s.host), owner, "Approve for 1 h")
	r.Await(mark, "visit 2", "Exit code 0")
	wantOutput(r, s.get(), "visit 3")
	r.Await(r.Tell(owner, "/grants"), "connect to "+s.host)

	audit, _ := r.CLI("audit", "export")
	for _, want := range []string{`"reached":["` + listed.host + `"]`, `"refused":["` + s.host + `"]`, `"reached":["` + s.host + `"]`} {
		if !strings.Contains(audit, want) {
			t.Errorf("the audit log lacks %s:\n%s", want, audit)
		}
	}
}

func TestAHostOnACommandsCardLastsForTheTurnThroughARestart(t *testing.T) {
	r, s := newRig(t), newSite(t)
	model := modelsim.Start(modelsim.Options{Handler: func(ctx context.Context, q modelsim.Request) modelsim.Reply {
		if q.Last().Role != modelsim.Tool {
			return modelsim.Run("curl -sS "+s.url, s.get()+" # again")
		}
		return modelsim.Default(ctx, q)
	}})
	t.Cleanup(model.Close)
	r.Env = append(r.Env, "OPENAI_BASE_URL="+model.URL())
	r.Start()

	mark := r.Tell(mate, "look twice")
	r.Press(r.AwaitCard(mark, s.host+" (private)"), owner, "Approve")
	second := r.AwaitCard(mark, "# again")
	r.Daemon.Kill()
	r.Start()
	r.Press(second, owner, "Approve")
	r.Await(mark, "result: Exit code 0", "visit 2")
}

func TestAHostCardOutlastsItsCommandAndEndsWithTheTurn(t *testing.T) {
	r, s, other := newRig(t), newSite(t), newSite(t)
	model := modelsim.Start(modelsim.Options{Handler: func(ctx context.Context, q modelsim.Request) modelsim.Reply {
		if q.Last().Role != modelsim.Tool {
			return modelsim.Run(s.get()+" & "+other.get()+" & until [ -e give-up ]; do sleep 0.01; done", s.get()+" # again")
		}
		return modelsim.Default(ctx, q)
	}})
	t.Cleanup(model.Close)
	r.Env = append(r.Env, "OPENAI_BASE_URL="+model.URL())
	r.Start()

	mark := r.Tell(mate, "look twice")
	r.Press(r.AwaitCard(mark, "give-up"), owner, "Approve")
	card, unanswered := r.AwaitCard(mark, "connect to "+s.host), r.AwaitCard(mark, "connect to "+other.host)
	r.Tell(owner, "/run touch give-up")
	again := r.AwaitCard(mark, "# again")
	r.Press(card, owner, "Approve") // while the turn waits for another card
	r.Press(again, owner, "Approve")
	r.Await(mark, "result: Exit code 0", "visit 1")
	if told := r.Press(unanswered, owner, "Approve"); !strings.Contains(told, "not connected") {
		t.Errorf("a late approval was answered with %q", told)
	}
	other.wantNoVisit(t)
}

func TestAConnectionThatWaitsDiesWithTheDaemon(t *testing.T) {
	r, s := newRig(t), newSite(t)
	r.Start()
	mark := r.Tell(owner, "/run "+s.get())
	card := r.AwaitCard(mark, "connect to "+s.host)
	r.Daemon.Kill()
	r.Start()
	r.Await(mark, "Outcome unknown")
	if told := r.Press(card, owner, "Approve"); !strings.Contains(told, "not connected") {
		t.Errorf("a late approval was answered with %q", told)
	}
	s.wantNoVisit(t)
}
