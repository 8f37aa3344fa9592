// Package chat_test drives the built binary from chat, through the real
// client libraries and stand-in platforms.
package chat_test

import (
	"strings"
	"testing"

	"gateway/internal/sim"
	"gateway/internal/sim/discordsim"
	"gateway/internal/sim/rig"
	"gateway/internal/sim/slacksim"
	"gateway/internal/sim/telegramsim"
)

// The people of most tests.
const owner, mate, stranger = 0, 1, 2

// team admits the owner and a teammate, and has the owner approve every command.
const team = `
owner_user_id: "$U0"
allowed_users: ["$U1"]
allow_shell: true
auto_approve_shell: false
`

// solo runs the owner's commands unasked.
const solo = `
owner_user_id: "$U0"
allowed_users: ["$U1"]
allow_shell: true
`

var platforms = map[string]func() sim.Platform{
	"slack":    func() sim.Platform { return slacksim.New() },
	"telegram": func() sim.Platform { return telegramsim.New() },
	"discord":  func() sim.Platform { return discordsim.New() },
}

// start runs the daemon on one platform, with these settings for its channel.
func start(t *testing.T, platform string, c rig.Config) *rig.Rig {
	t.Helper()
	t.Parallel()
	r := rig.New(t, platforms[platform]())
	r.Configure(c)
	r.Start()
	return r
}

func onEachPlatform(t *testing.T, c rig.Config, test func(*testing.T, *rig.Rig)) {
	t.Parallel()
	for name := range platforms {
		t.Run(name, func(t *testing.T) { test(t, start(t, name, c)) })
	}
}

func wantContains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s is %q, want it to hold %q", what, got, want)
	}
}

func wantFile(t *testing.T, r *rig.Rig, name, want string) {
	t.Helper()
	if got := r.File(name); got != want {
		t.Errorf("%s holds %q, want %q", name, got, want)
	}
}
