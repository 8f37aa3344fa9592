package fence_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateway/test/sim/dockertest"
	"gateway/test/wait"
)

func TestCommandsFollowTheEnvironmentFileIntoDocker(t *testing.T) {
	r := newRig(t)
	image := dockertest.Busybox(t, map[string][]byte{"/marker": []byte("container")})
	define := func(stage string) {
		draft, file := filepath.Join(r.Dir, "draft"), filepath.Join(filepath.Dir(r.Config), ".gateway", "environment.yaml")
		write(r, draft, fmt.Sprintf("image: %s\nnetwork: off\nenv: {STAGE: %s}\n", image, stage))
		r.Must(os.MkdirAll(filepath.Dir(file), 0o700))
		r.Must(os.Rename(draft, file))
	}
	containers := func() int {
		return len(strings.Fields(dockertest.Docker(t, "ps", "-q", "--filter", "ancestor="+image)))
	}
	define("first")
	r.Start()

	const script = "echo $(cat /marker) $PWD $STAGE"
	mark := r.Tell(mate, "/run "+script)
	r.Press(r.AwaitCard(mark, "environment: docker, "+image+", network off"), owner, "Approve")
	r.Await(mark, "being prepared")
	r.Await(mark, "container /workspace first", "Exit code 0")

	// A card that named the old environment is not good for the new one.
	mark = r.Tell(mate, "/run touch ran")
	card := r.AwaitCard(mark, "touch ran")
	define("second")
	r.AwaitLog("config reloaded")
	r.Press(card, owner, "Approve")
	r.Await(mark, "confinement has changed")
	wantOutput(r, script, "container /workspace second")
	r.AwaitLog("environment removed")
	if n := containers(); n != 1 {
		t.Errorf("%d containers after the change", n)
	}

	r.Daemon.Kill()
	wait.Until(r.T, "the container ends", func() bool { return containers() == 0 })

	r.Env = append(r.Env, "DOCKER_HOST=unix://"+filepath.Join(r.Dir, "none.sock"))
	r.Start()
	r.Await(r.Tell(owner, "/run touch ran"), "Not run", "start Docker")
	if _, err := os.Stat(filepath.Join(r.Workdir, "ran")); err == nil {
		t.Error("a command ran that must not have")
	}
}
