package local

import (
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"gateway/shell"
)

func TestCommandsStandBehindTheDaemon(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	var own unix.Rlimit
	h.must(unix.Getrlimit(unix.RLIMIT_NPROC, &own))
	for _, mode := range []shell.Mode{shell.Confined, shell.LookOnly, shell.Unconfined} {
		if got := h.works(mode, "cat /proc/self/oom_score_adj"); got != "1000" {
			t.Errorf("%s: oom_score_adj is %s", mode, got)
		}
		got, err := strconv.ParseUint(h.works(mode, "ulimit -Hu"), 10, 64)
		if own.Cur != unix.RLIM_INFINITY && (err != nil || got >= own.Cur) {
			t.Errorf("%s: may have %d of %d processes: %v", mode, got, own.Cur, err)
		}
	}
	h.refuses(shell.Confined, "echo 0 >/proc/self/oom_score_adj")
}
