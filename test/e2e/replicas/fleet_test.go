// Package replicas_test runs several of the built binary on one PostgreSQL.
package replicas_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/wait"
)

// fleet is replicas that share a database, a workspace and a platform. The
// first is embedded, for what is the same on all.
type fleet struct {
	*rig.Rig
	replicas []*rig.Rig
}

// newFleet starts n replicas, of which the first holds the channel. All of the users' commands run unasked.
func newFleet(t testing.TB, chat sim.Platform, n, users int, gateway string) *fleet {
	f := &fleet{Rig: rig.New(t, chat)}
	var ids []string
	for i := range users {
		ids = append(ids, chat.User(i))
	}
	config := rig.Config{Gateway: gateway, Channel: `
owner_user_id: "$U0"
allow_shell: true
auto_approve_shell_acknowledge_exposed: true
allowed_users: ["` + strings.Join(ids, `", "`) + `"]`}
	f.Configure(config)
	f.Start()
	f.replicas = append(f.replicas, f.Rig)
	for range n - 1 {
		r := rig.New(t, nil)
		r.Chat, r.Workdir = chat, f.Workdir
		r.Env = append(r.Env, "GATEWAY_PROJECT_ROOT="+f.Workdir, "OPENAI_BASE_URL="+f.Model.URL())
		r.Configure(config)
		r.Launch()
		r.AwaitLog("gateway is ready")
		f.replicas = append(f.replicas, r)
	}
	return f
}

// takeOver has fail put the channel's holder out of action, and returns which of the others connects, and how soon.
func (f *fleet) takeOver(fail func(), others ...*rig.Rig) (heir *rig.Rig, took time.Duration) {
	f.T.Helper()
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	connected := make(chan *rig.Rig, len(others))
	for _, r := range others {
		from := len(r.Daemon.Log())
		go func() {
			if _, err := r.Daemon.AwaitLog(ctx, from, "channel is connected", `"channel":"chat"`); err == nil {
				connected <- r
			}
		}()
	}
	began := time.Now()
	fail()
	select {
	case heir = <-connected:
	case <-ctx.Done():
		f.T.Fatal("no replica has taken the channel over")
	}
	return heir, time.Since(began)
}

// begin has a user start a command that runs until [fleet.release], and waits until it does.
func (f *fleet) begin(user int, name string) {
	f.T.Helper()
	f.Tell(user, fmt.Sprintf("run echo %[1]s >> ran; until test -e %[1]s; do sleep 0.1; done; echo %[1]s-ended >> ran; echo %[1]s-ended", name))
	wait.Until(f.T, name+" runs", func() bool { return strings.Contains(f.File("ran"), name+"\n") })
}

func (f *fleet) release(name string) {
	f.T.Helper()
	f.Must(os.WriteFile(filepath.Join(f.Workdir, name), nil, 0o600))
}

// ran counts how often each line was written by a command.
func (f *fleet) ran() map[string]int {
	counts := map[string]int{}
	for name := range strings.FieldsSeq(f.File("ran")) {
		counts[name]++
	}
	return counts
}
