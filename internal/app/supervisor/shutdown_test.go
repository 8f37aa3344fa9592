package supervisor_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"gateway/channels/all"
	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/app/supervisor"
	"gateway/test/reexec"
	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/discordsim"
	"gateway/test/sim/slacksim"
	"gateway/test/sim/telegramsim"
	"gateway/test/wait"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	m.Run()
}

const team = `
owner_user_id: "$U0"
allowed_users: ["$U1"]
allow_shell: true
auto_approve_shell: false
`

func TestNoGoroutineOutlivesTheDaemon(t *testing.T) {
	for name, platform := range map[string]func() sim.Platform{
		"slack":    func() sim.Platform { return slacksim.New() },
		"telegram": func() sim.Platform { return telegramsim.New() },
		"discord":  func() sim.Platform { return discordsim.New() },
	} {
		t.Run(name, func(t *testing.T) {
			atFirst := goleak.IgnoreCurrent()
			t.Cleanup(func() { goleak.VerifyNone(t, atFirst) }) // once the stand-ins have hung up too
			r := rig.New(t, platform())
			standIns := goleak.IgnoreCurrent()
			r.Configure(rig.Config{Channel: team})
			logged, stop := serve(r)
			_, err := r.Chat.AwaitConnected(r.Context(), 1)
			r.Must(err)

			approved := func(command string) (mark int) {
				mark = r.Tell(1, "run "+command)
				r.Press(r.AwaitCard(mark, command), 0, "Approve")
				return mark
			}
			r.Await(approved("expr 6 + 36"), "result:", "42")
			r.Configure(rig.Config{Channel: team, Gateway: "drain_timeout: 1", Top: `
schedules: [{name: yearly, cron: 0 0 1 1 *, channel: chat, chat: "$G0", command: "true"}]`})
			wait.Until(t, "the config is reloaded", func() bool { return logged.FilterMessage("config reloaded").Len() > 0 })

			// The daemon stops with a card waiting and a command running.
			r.AwaitCard(r.Tell(0, "run echo waiting"), "echo waiting")
			approved("echo yes > running; sleep 300")
			wait.Until(t, "the command runs", func() bool { return r.File("running") != "" })
			stop()

			// A pooled connection, and its end in a stand-in, last until one side hangs up.
			goleak.VerifyNone(t, standIns, goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
				goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"), goleak.IgnoreAnyFunction("net/http.(*conn).serve"))
		})
	}
}

// serve runs the daemon in this process. stop returns once it has stopped.
func serve(r *rig.Rig) (logged *observer.ObservedLogs, stop func()) {
	for _, pair := range r.Env {
		name, value, _ := strings.Cut(pair, "=")
		r.T.Setenv(name, value)
	}
	cfg, findings := config.Load(config.Options{File: r.Config, Platforms: all.Platforms.Config()})
	if len(findings) > 0 {
		r.T.Fatal(findings)
	}
	core, logged := observer.New(zap.InfoLevel)
	ctx, cancel := context.WithCancel(r.T.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		o := supervisor.Options{Config: cfg, Log: zap.New(core), Mask: secret.NewMasker(), Hangup: make(chan os.Signal)}
		if err := supervisor.Run(ctx, o); err != nil {
			r.T.Error(err)
		}
	}()
	stop = func() { cancel(); <-ended }
	r.T.Cleanup(stop)
	return logged, stop
}
