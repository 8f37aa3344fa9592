package backup_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/wait"
)

// awaitReady polls, as a load balancer would, until /ready gives a status.
func awaitReady(r *rig.Rig, status int) {
	r.T.Helper()
	wait.Until(r.T, fmt.Sprint("/ready gives ", status), func() bool {
		resp, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/ready", r.Port))
		r.Must(err)
		text, err := io.ReadAll(resp.Body)
		r.Must(err)
		r.Must(resp.Body.Close())
		return resp.StatusCode == status && (status == http.StatusOK || strings.Contains(string(text), "store"))
	})
}

// outage holds the daemon to what it promises while its store takes no writes.
func outage(r *rig.Rig, begin func() (end func())) {
	r.Start()
	r.Await(r.Tell(owner, "run echo before >> ran"), "result:")
	end := begin()
	mark := r.Chat.Mark()
	id := r.Chat.Say(sim.Message{From: r.Chat.User(owner), Text: "run echo during >> ran; echo healed"})
	r.AwaitLog("channel is down", "the database is unavailable")
	awaitReady(r, http.StatusServiceUnavailable)
	if r.Chat.Acked(id) {
		r.T.Error("a message that could not be stored was acknowledged")
	}
	wantRan(r, "before")

	end()
	r.Await(mark, "result:", "healed")
	r.Must(r.Chat.AwaitAck(r.Context(), id))
	awaitReady(r, http.StatusOK)
	wantRan(r, "before during")
	cli(r, 0, []string{"audit", "verify"})
}

func TestAFullDiskStopsAllWorkAndHealsUnaided(t *testing.T) {
	t.Parallel()
	r := site(t, "")
	outage(r, func() func() {
		var before unix.Rlimit
		r.Must(unix.Prlimit(r.Daemon.PID(), unix.RLIMIT_FSIZE, nil, &before))
		log, err := os.Stat(filepath.Join(r.State, "gateway.db-wal"))
		r.Must(err)
		const scrap = 3 * 4200 // room for a small write, and not for a message
		r.Must(unix.Prlimit(r.Daemon.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(log.Size()) + scrap, Max: before.Max}, nil))
		return func() { r.Must(unix.Prlimit(r.Daemon.PID(), unix.RLIMIT_FSIZE, &before, nil)) }
	})
}

func TestALockedDatabaseStopsAllWorkAndHealsUnaided(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig.Rig, url string) {
		outage(r, func() func() {
			if url != "" {
				conn, err := pgx.Connect(r.Context(), url)
				r.Must(err)
				_, err = conn.Exec(r.Context(), `BEGIN; LOCK inbox IN EXCLUSIVE MODE`)
				r.Must(err)
				return func() { r.Must(conn.Close(t.Context())) }
			}
			conn, err := openFile(r, filepath.Join(r.State, "gateway.db")).Conn(r.Context())
			r.Must(err)
			_, err = conn.ExecContext(r.Context(), `BEGIN IMMEDIATE`)
			r.Must(err)
			return func() {
				_, err := conn.ExecContext(t.Context(), `ROLLBACK`)
				r.Must(err)
				r.Must(conn.Close())
			}
		})
	})
}
