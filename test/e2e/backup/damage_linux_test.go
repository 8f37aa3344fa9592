package backup_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateway/test/executable"
	"gateway/test/sim"
	"gateway/test/wait"
)

func TestAZeroedPageIsReportedOnceAndARestoreMendsIt(t *testing.T) {
	t.Parallel()
	r := site(t, "")
	r.Start()
	settle(r, owner)
	backup, path := filepath.Join(r.Dir, "backup.db"), filepath.Join(r.State, "gateway.db")
	cli(r, 0, []string{"backup", backup})
	r.Daemon.Stop()
	db, page := openFile(r, path), 0
	r.Must(db.QueryRow(`SELECT rootpage FROM sqlite_schema WHERE name = 'transcripts'`).Scan(&page))
	r.Must(db.Close())
	data, err := os.ReadFile(path)
	r.Must(err)
	clear(data[(page-1)*4096 : page*4096])
	r.Must(os.WriteFile(path, data, 0o600))

	r.Start()
	r.Tell(owner, "run echo damaged >> ran")
	r.AwaitLog("store is stuck", "gateway restore")
	awaitReady(r, http.StatusServiceUnavailable)
	cli(r, 0, []string{"status"}, "STUCK", "the store is damaged", "gateway restore")
	token, err := os.ReadFile(filepath.Join(r.State, "token"))
	r.Must(err)
	req, err := http.NewRequest(http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/metrics", r.Port), nil)
	r.Must(err)
	req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	resp, err := http.DefaultClient.Do(req)
	r.Must(err)
	defer resp.Body.Close()
	if metrics, _ := io.ReadAll(resp.Body); !strings.Contains(string(metrics), `gateway_stuck{kind="store"} 1`) {
		t.Errorf("the metrics are %s", metrics)
	}
	r.Daemon.Stop()
	if log := r.Daemon.Log(); strings.Count(log, "is stuck") != 1 || strings.Count(log, "the store is damaged") > 4 {
		t.Error("the failure was retried")
	}
	wantRan(r, "")

	cli(r, 0, []string{"restore", backup})
	r.Start()
	settle(r, owner)
}

func TestALostStoreIsNeverPassedOverInSilence(t *testing.T) {
	t.Parallel()
	r := site(t, "")
	r.Start()
	wait.Until(t, "the state folder is gone", func() bool { return os.RemoveAll(r.State) == nil }) // the daemon may be adding a file
	id := r.Chat.Say(sim.Message{From: r.Chat.User(owner), Text: "hello"})
	r.AwaitLog("store is stuck", "was removed", "gateway restore")
	awaitReady(r, http.StatusServiceUnavailable)
	if r.Daemon.Stop(); r.Chat.Acked(id) {
		t.Error("a message was acknowledged into a store that is gone")
	}

	r.Start()
	r.AwaitLog("there was no store")
	r.Await(0, "echo: hello")
	r.Daemon.Stop()

	r.Must(os.Truncate(filepath.Join(r.State, "gateway.db"), 0))
	cli(r, 1, []string{"start"}, "the file is empty", "gateway restore")
}

func TestABackupThatIsOneByteShortIsRefused(t *testing.T) {
	t.Parallel()
	r := site(t, "")
	r.Start()
	backup := filepath.Join(r.Dir, "backup.db")
	cli(r, 0, []string{"backup", backup})
	r.Daemon.Stop()
	info, err := os.Stat(backup)
	r.Must(err)
	r.Must(os.Truncate(backup, info.Size()-1))
	cli(r, 1, []string{"restore", backup}, "cut short")
}

func TestADeletedWorkspaceIsMadeAgain(t *testing.T) {
	t.Parallel()
	r := site(t, "")
	r.Start()
	for range 2 {
		r.Must(os.RemoveAll(r.Workdir))
		r.Await(r.Tell(owner, "/run echo again >> ran"), "Exit code 0")
		wantRan(r, "again")
	}
}

func TestIdleConnectionsLeaveFilesForChatAndReadiness(t *testing.T) {
	t.Parallel()
	r := site(t, "")
	limited := filepath.Join(r.Dir, "limited")
	r.Must(executable.Write(limited, []byte("#!/bin/sh\nulimit -n 512 && exec '"+r.Binary+`' "$@"`)))
	r.Binary = limited
	r.Start()
	for range 600 {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", r.Port))
		r.Must(err)
		t.Cleanup(func() { conn.Close() })
	}
	awaitReady(r, http.StatusOK)
	r.Await(r.Tell(owner, "/run echo alive"), "alive", "Exit code 0")
	if strings.Contains(r.Daemon.Log(), "too many open files") {
		t.Error("the daemon ran out of files")
	}
}
