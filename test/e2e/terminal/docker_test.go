package terminal_test

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"gateway/test/sim/dockertest"
)

func TestComputeDockerLeavesNoContainerEvenAfterAKill(t *testing.T) {
	t.Parallel()
	image := dockertest.Busybox(t, map[string][]byte{"bin/where": []byte("#!/bin/sh\necho in the container\n")})
	d := newDesk(t, play)
	d.Env = append(d.Env, "GATEWAY_CONFIG_CONTENT=environment: {backend: local, image: '"+image+"'}")
	containers := func() int {
		return len(strings.Fields(dockertest.Docker(t, "ps", "--all", "--quiet", "--filter", "ancestor="+image)))
	}
	run := []string{"run", "--compute", "docker", "--dangerously-skip-approval"}

	fifo := filepath.Join(d.Workdir, "alive")
	d.check(unix.Mkfifo(fifo, 0o666))
	killed := d.command(append(run, "run "+lingering)...)
	d.check(killed.Start())
	alive := d.awaitWriter(fifo)
	defer alive.Close()
	if n := containers(); n != 2 {
		t.Errorf("the run has %d containers, want its own and its proxy's", n)
	}
	d.check(killed.Process.Kill())
	_ = killed.Wait()

	out, err := d.command(append(run, "run where")...).CombinedOutput()
	if err != nil || !strings.Contains(string(out), "in the container") {
		t.Errorf("%v: %s", err, out)
	}
	if n := containers(); n > 0 {
		t.Errorf("%d containers are left", n)
	}
}
