package servers

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	xssh "golang.org/x/crypto/ssh"

	"gateway/config"
	"gateway/shell/ssh"
)

// slowPool takes 20 s to give up on the server named "hangs".
type slowPool struct{ checks atomic.Int32 }

func (p *slowPool) Check(_ context.Context, _ *config.Config, servers []*config.Server) []ssh.Status {
	p.checks.Add(1)
	status := ssh.Status{Server: servers[0]}
	if status.Server.Name == "hangs" {
		time.Sleep(20 * time.Second)
		status.Err = errors.New("no answer")
	}
	return []ssh.Status{status}
}

func TestAHangingServerHoldsUpNoOtherReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key, _, _, _, _ := xssh.ParseAuthorizedKey([]byte(theirKey))
		cfg := &config.Config{Servers: []*config.Server{
			{Name: "hangs", Address: "a:22", HostKey: key}, {Name: "well", Address: "b:22", HostKey: key},
		}}
		pool := &slowPool{}
		w := NewWatch(pool)
		expect := func(patience time.Duration, checks int32, want ...State) {
			t.Helper()
			var got []State
			for _, r := range w.Reports(t.Context(), cfg, patience) {
				got = append(got, r.State)
			}
			if !slices.Equal(got, want) || pool.checks.Load() != checks {
				t.Errorf("got %v after %d checks, want %v after %d", got, pool.checks.Load(), want, checks)
			}
		}
		expect(time.Second, 2, Checking, OK)
		expect(time.Second, 2, Checking, OK)
		expect(time.Minute, 2, Failed, OK)
		time.Sleep(freshFor - time.Second)
		expect(time.Second/2, 3, Failed, OK)
	})
}
