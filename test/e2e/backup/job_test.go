package backup_test

import (
	"path/filepath"
	"testing"

	"gateway/test/rig"
	"gateway/test/wait"
)

func TestARestoreReportsTheJobsFromBeforeAndAfterItsBackup(t *testing.T) {
	t.Parallel()
	r := site(t, "")
	r.Start()
	job := func(name, ran string) (id string) {
		id = rig.RequestID(r.Await(r.Tell(owner, "/run --background echo "+name+" >> ran; sleep 120"), "Started in the background").Text)
		wait.Until(t, "the job runs", func() bool { return r.File("ran") == ran })
		return id
	}
	file := filepath.Join(r.Dir, "backup.db")
	before := job("before", "before\n")
	cli(r, 0, []string{"backup", file})
	after := job("after", "before\nafter\n")
	r.Daemon.Kill()

	cli(r, 0, []string{"restore", file})
	mark := r.Chat.Mark()
	r.Start()
	r.Await(mark, "Job "+before+" has ended", "Outcome unknown")
	r.Await(mark, "older than the job "+after)
	cli(r, 0, []string{"jobs", "list"}, "Nothing is running")
	wantRan(r, "before after")
}
