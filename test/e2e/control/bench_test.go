package control_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/store"
	"gateway/test/rig"
)

// startFilled starts a daemon on a store that add has been called on, count times.
func startFilled(b *testing.B, count int, add func(tx *store.Tx, n int) error) daemon {
	d := prepare(b, rig.Config{Gateway: withToken, Channel: queue})
	d.Must(os.MkdirAll(d.State, 0o700))
	s, err := store.OpenFile(b.Context(), filepath.Join(d.State, "gateway.db"))
	d.Must(err)
	const batch = 1000
	for first := 0; first < count; first += batch {
		d.Must(s.Write(b.Context(), func(tx *store.Tx) (err error) {
			for n := first; n < first+batch && err == nil; n++ {
				err = add(tx, n)
			}
			return err
		}))
	}
	d.Must(s.Close())
	d.Start()
	return d
}

const confinement = "sandboxed, network on; writes to the workspace"

func BenchmarkThousandPendingOverHundredThousandSettled(b *testing.B) {
	d := startFilled(b, 101_000, func(tx *store.Tx, n int) error {
		command := fmt.Sprintf("kubectl rollout restart deployment/shop-%d", n)
		r := approval.Request{
			State: approval.Pending, Turn: int64(n), Created: time.Now(), Deadline: time.Now().Add(time.Hour), Backend: approval.Queue, Quorum: 1, Grantable: true,
			Why:  "auto_approve_shell is off",
			Kind: approval.Command,
			Source: approval.Source{
				From:    approval.Person{Via: approval.ViaChat, ID: "5000000001", Name: "User 1"},
				Channel: "chat", Agent: "default", Chat: "5000000001", ChatKind: channels.DM,
			},
			Action: approval.Action{Tool: "execute_command", Arguments: fmt.Sprintf(`{"command":%q}`, command), Script: command, Risk: "critical"},
			Target: approval.Target{Dir: "/srv/shop", Mode: "confined", Confinement: confinement, Fence: strings.Repeat("f", 32)},
			Limits: approval.Limits{Timeout: 5 * time.Minute},
		}
		if n < 100_000 {
			r.State, r.Result = approval.Finished, &approval.Result{Ending: "exit code 0", Output: strings.Repeat("restarted\n", 20)}
		}
		return tx.AddRequest(&r)
	})
	if pending := parse[[]json.RawMessage](b, d.cli(0, "approvals list --json")); len(pending) != 1000 {
		b.Fatalf("%d requests are pending", len(pending))
	}
	b.Run("page", func(b *testing.B) {
		for b.Loop() {
			d.call("GET /approvals", "").want(200, "950 more")
		}
	})
	b.Run("list", func(b *testing.B) {
		for b.Loop() {
			d.cli(0, "approvals list", "shop-100999")
		}
	})
}
