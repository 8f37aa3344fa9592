package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim/boxsim"
)

// underSudo runs script, with the binary as $0, on a host whose service has run
// with an empty config. The unit names its folders in variables, which sudo does not have.
func underSudo(t *testing.T, r *rig.Rig, script string, args ...string) (string, error) {
	t.Helper()
	unshare := []string{boxsim.NeedProgram(t, "unshare"), "--map-root-user", "--mount", "--net"}
	if out, err := exec.Command(unshare[0], append(unshare[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("no mount namespace to lay the service out in: %s", out)
	}
	cmd := exec.Command(unshare[0], slices.Concat(unshare[1:], []string{"sh", "-ec", `
mount -t tmpfs none /etc; mount -t tmpfs none /var/lib
mkdir -m 700 /etc/gateway /var/lib/gateway /var/lib/gateway-workspace; echo {} >/etc/gateway/gateway.yaml
` + script, r.Binary}, args)...)
	cmd.Dir, cmd.Env = r.Home, []string{"HOME=" + r.Home, "PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestRestoreFindsTheServicesStateWithAConfigThatNamesNone(t *testing.T) {
	r := newRig(t)
	r.Configure(rig.Config{})
	r.Start()
	backup := filepath.Join(r.Dir, "backup.db")
	if out, code := r.CLI("backup", backup); code != 0 {
		t.Fatal(out)
	}

	out, err := underSudo(t, r, `"$0" restore "$1"; ls /var/lib/gateway`, backup)
	if err != nil || !strings.Contains(out, "gateway.db\n") {
		t.Errorf("the store is not in /var/lib/gateway (%v):\n%s", err, out)
	}
}

func TestTheKeyForServersIsTheServicesBeforeItsFirstStart(t *testing.T) {
	const neverRun = "rmdir /var/lib/gateway*; mkdir -p /etc/systemd/system; touch /etc/systemd/system/gateway.service\n"
	for name, tt := range map[string]struct{ before, want string }{
		"service": {"", "/var/lib/gateway"},
		"by hand": {`mkdir -p "$HOME/.local/state/gateway"`, "$HOME/.local/state/gateway"},
	} {
		t.Run(name, func(t *testing.T) {
			script := neverRun + tt.before + "\n" + `"$0" servers key; test "$(find /var/lib "$HOME" -name ssh_key)" = "` + tt.want + `/ssh_key"`
			if out, err := underSudo(t, newRig(t), script); err != nil {
				t.Errorf("the key is not in %s alone (%v):\n%s", tt.want, err, out)
			}
		})
	}
}

func TestDoctorChecksTheServicesWorkspace(t *testing.T) {
	r := newRig(t)
	for script, want := range map[string]string{
		`"$0" doctor`: "/var/lib/gateway-workspace",
		`GATEWAY_PROJECT_ROOT=/var/lib/other "$0" doctor`:                                     "/var/lib/other",
		`echo 'gateway: {workspace: /var/lib/named}' >/etc/gateway/gateway.yaml; "$0" doctor`: "/var/lib/named",
		`mkdir /var/lib/own; cd /var/lib/own; echo {} >gateway.yaml; "$0" doctor`:             filepath.Join(r.Home, ".local/share/gateway/workspace"),
	} {
		out, _ := underSudo(t, r, script) // other checks may fail
		if !strings.Contains(out, "workspace: "+want) {
			t.Errorf("%s\ndid not check %s:\n%s", script, want, out)
		}
	}
}
