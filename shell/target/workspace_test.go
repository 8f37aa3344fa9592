package target_test

import (
	"os"
	"testing"
)

func TestDockerFollowsAWorkspaceThatWasMadeAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, "docker", nil)
	r.sh("touch old")
	dir := r.target.Config.Gateway.Workspace
	if err := os.RemoveAll(dir); err != nil || os.Mkdir(dir, 0o700) != nil {
		t.Fatal(err)
	}
	r.want("touch new; ls", "new")
}
