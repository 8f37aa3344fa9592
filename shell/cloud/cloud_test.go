package cloud

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gateway/shell"
	"gateway/shell/box"
	"gateway/test/executable"
)

func TestLeaseHolderExitsALeaseAfterTheLastRenewal(t *testing.T) {
	name, dir := "test-"+rand.Text(), t.TempDir()
	// This sleep counts minutes, and renews in the tenth.
	sleep := "#!/bin/sh\necho >>minutes\n[ $(wc -l <minutes) -ne 10 ] || /bin/sh -c \"$RENEW\" \"$FILE\"\n"
	if err := executable.Write(filepath.Join(dir, "sleep"), []byte(sleep)); err != nil {
		t.Fatal(err)
	}
	holder, renewal := LeaseHolder(name), LeaseRenewal(name)
	cmd := exec.CommandContext(t.Context(), holder[0], holder[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir + ":/usr/bin:/bin", "RENEW=" + renewal[2], "FILE=" + renewal[3]}
	err := cmd.Run()
	if minutes, _ := os.ReadFile(filepath.Join(dir, "minutes")); err != nil || len(minutes) != 25 {
		t.Errorf("exited after %d minutes: %v", len(minutes), err)
	}
}

func TestOnlyTheEndsOfHugeOutputAreFetched(t *testing.T) {
	calls := 0
	here := func(ctx context.Context, argv []string, input string) (string, error) {
		calls++
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Stdin = strings.NewReader(input)
		out, err := cmd.Output()
		return string(out), err
	}
	out := shell.NewCapture()
	script := `head -c 100000000 /dev/zero; echo the end`
	err := Polled(here)(t.Context(), box.Process{Argv: []string{"/bin/sh", "-c", script}, Stdout: out, Stderr: out})
	if err != nil || !strings.HasSuffix(out.Summary(1000), "the end\n") || out.Total() > 50<<20 {
		t.Errorf("%v after %d calls and %d bytes", err, calls, out.Total())
	}
}
