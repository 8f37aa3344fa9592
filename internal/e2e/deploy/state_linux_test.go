package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gateway/internal/sim/boxsim"
	"gateway/internal/sim/rig"
)

// The unit names the state folder in a variable, which sudo does not have.
func TestRestoreFindsTheServicesStateWithAConfigThatNamesNone(t *testing.T) {
	r := newRig(t)
	unshare := []string{boxsim.NeedProgram(t, "unshare"), "--map-root-user", "--mount"}
	if out, err := exec.Command(unshare[0], append(unshare[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("no mount namespace to lay the service out in: %s", out)
	}
	r.Configure(rig.Config{})
	r.Start()
	backup := filepath.Join(r.Dir, "backup.db")
	if out, code := r.CLI("backup", backup); code != 0 {
		t.Fatal(out)
	}

	cmd := exec.Command(unshare[0], append(unshare[1:], "sh", "-ec", `
mount -t tmpfs none /etc; mount -t tmpfs none /var/lib
mkdir -m 700 /etc/gateway /var/lib/gateway; echo {} >/etc/gateway/gateway.yaml
"$0" restore "$1"; ls /var/lib/gateway`, r.Binary, backup)...)
	cmd.Dir, cmd.Env = r.Home, []string{"HOME=" + r.Home, "PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "gateway.db\n") {
		t.Errorf("the store is not in /var/lib/gateway (%v):\n%s", err, out)
	}
}
