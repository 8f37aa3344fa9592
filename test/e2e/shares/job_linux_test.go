package shares_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/telegramsim"
	"gateway/test/wait"
)

// diskMiB is the size of the daemon's state folder, with the files in it that are open and have no name.
func diskMiB(r *rig.Rig) (size int64) {
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", r.Daemon.PID()))
	r.Must(err)
	add := func(path string) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
	}
	for _, path := range descriptors {
		if target, _ := os.Readlink(path); strings.HasSuffix(target, " (deleted)") {
			add(path)
		}
	}
	r.Must(filepath.WalkDir(r.State, func(path string, _ fs.DirEntry, _ error) error { add(path); return nil }))
	return size >> 20
}

// With JOB_BYTES=5000000000 and -v, this measures a job of that size.
func TestAJobThatPrintsAGreatDealTakesLittleMemoryAndDisk(t *testing.T) {
	r := start(t, telegramsim.New(), rig.Config{Channel: open})
	r.Await(r.Tell(flooder, "/run true"), "Exit code 0")
	idle := diskMiB(r)
	size := cmp.Or(os.Getenv("JOB_BYTES"), "200000000") // more than the daemon may take, or write to one file
	script := "head -c " + size + " /dev/zero; echo; echo printed-$((6*7)); until [ -e go ]; do sleep 0.05; done"
	id := rig.RequestID(r.Await(r.Tell(flooder, "/run --background "+script), "Started in the background").Text)

	began := time.Now()
	var disk int64
	wait.Until(t, "/tail shows the last line", func() bool {
		time.Sleep(1500 * time.Millisecond) // any faster, and a reply would wait for Telegram's 10 messages in 10 s
		asked := time.Now()
		shown := r.Await(r.Tell(flooder, "/tail "+id), "running as the job").Text
		t.Logf("/tail took %s", time.Since(asked))
		disk = max(disk, diskMiB(r)-idle)
		return strings.Contains(shown, "printed-42")
	})
	took, mark := time.Since(began), r.Chat.Mark()
	r.Must(os.WriteFile(filepath.Join(r.Workdir, "go"), nil, 0o600))
	r.Await(mark, "printed-42", "Exit code 0")
	file := r.AwaitPost(mark, "the output's file", func(p sim.Post) bool { return p.File != nil }).File.Data
	if len(file) > 10<<20 || !strings.HasSuffix(string(file), "printed-42\n") {
		t.Errorf("the file has %d bytes, and should be at most 10 MiB that end as the output does", len(file))
	}
	if wantLowPeak(r); disk < 9 || disk > 20 {
		t.Errorf("the job took %d MiB of disk, want the 10 that are kept and the store", disk)
	}
	t.Logf("%s bytes in %s: %d MiB of memory, %d MiB of disk", size, took, peakMiB(r), disk)
}
