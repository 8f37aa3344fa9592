package target_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gateway/config"
	"gateway/shell"
	"gateway/test/sim/dockertest"
)

func TestDockerLimitsHold(t *testing.T) {
	t.Parallel()
	r := newRig(t, "docker", nil)
	r.env.CPU, r.env.MemoryMB = 0.5, 128
	r.want(`cd /sys/fs/cgroup; cat cpu.max 2>/dev/null || echo $(cat cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us)`, "50000 100000")
	r.want(`grep NoNewPrivs /proc/self/status; mount -t tmpfs x /tmp 2>/dev/null || mknod /tmp/x c 1 3 2>/dev/null || echo refused`, "NoNewPrivs:\t1\nrefused")
	r.want(`dd if=/dev/zero of=/dev/null bs=32M count=1 2>/dev/null; echo $?; (dd if=/dev/zero of=/dev/null bs=256M count=1; echo $?) 2>/dev/null`, "0\n137")

	res := r.try(shell.Command{Script: `for i in $(seq 600); do sleep 300 & done; echo all started`})
	if res.err != nil || !strings.Contains(res.out, "can't fork") || strings.Contains(res.out, "all started") {
		t.Errorf("600 processes: %+v", res)
	}
	r.want(`ps | grep -c 'sleep 30[0]' || true`, "0")
}

func TestDockerEndsOrphansThatDroppedTheirEnvironment(t *testing.T) {
	t.Parallel()
	r := newRig(t, "docker", nil)
	r.sh(`(setsid env -i sleep 300 & echo $! >orphan); until grep -qa ^sleep /proc/$(cat orphan)/cmdline; do sleep 0.1; done`)
	r.wantEnded("orphan")
}

func TestDockerNetworkModesHold(t *testing.T) {
	t.Parallel()
	r := newRig(t, "docker", map[string][]byte{"/www/index.html": []byte("served\n")})
	server := func() string {
		id := dockertest.Docker(t, "run", "-d", "--rm", r.env.Image, "sh", "-c", "httpd -p 81 -h /www && httpd -h /www && touch /up && sleep 600")
		dockertest.Docker(t, "exec", id, "sh", "-c", "until test -e /up; do sleep 0.1; done")
		return dockertest.Docker(t, "inspect", "-f", "{{.NetworkSettings.Networks.bridge.IPAddress}}", id)
	}
	listed, other := server(), server()
	get := func(address string) string {
		return "timeout 20 wget -qO- http://" + address + "/ 2>/dev/null || echo failed; "
	}

	r.env.Network = "full"
	r.want(get(listed)+get(other), "served\nserved")
	r.env.Network = "off"
	r.want(get(listed)+"ls /sys/class/net | grep -c eth || true", "failed\n0")

	r.env.Network, r.target.Channel.Sandbox.Hosts = "allowlist", []string{listed + ":80"}
	r.want(get(listed)+get(listed+":81")+get(other), "served\nfailed\nfailed")
	tunnel := `p=${https_proxy#*@}; printf 'CONNECT %s:80 HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n' "$1" | nc ${p%:*} ${p#*:} | grep -E 'served|allowed'`
	if got, refused := r.sh(tunnel, listed), r.sh(tunnel, other); got != "served" || !strings.Contains(refused, other+":80 is not allowed") {
		t.Errorf("tunnels gave %q and %q", got, refused)
	}

	// Around the proxy there is nothing, not even this host at the network's gateway address.
	host, err := net.Listen("tcp", ":0")
	if err != nil {
		t.Fatal(err)
	}
	defer host.Close()
	go http.Serve(host, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "host") })) //nolint:errcheck // ends with the listener
	gateway := dockertest.Docker(t, "network", "inspect", "-f", "{{(index .IPAM.Config 0).Gateway}}", r.docker("network", "ls")[0])
	r.want("unset http_proxy; "+get(listed)+get(fmt.Sprint(gateway, ":", host.Addr().(*net.TCPAddr).Port)), "failed\nfailed")
	r.close()
	r.wantNothingLeft()
}

func TestDockerMountsAndHides(t *testing.T) {
	t.Parallel()
	r := newRig(t, "docker", nil)
	data := t.TempDir()
	if err := errors.Join(
		os.WriteFile(filepath.Join(data, "in"), []byte("data"), 0o600),
		os.WriteFile(r.workspace("gateway.yaml"), []byte("token"), 0o600),
		os.MkdirAll(r.workspace("state/keys"), 0o700),
		os.Symlink(data, r.workspace("planted")),
	); err != nil {
		t.Fatal(err)
	}
	r.target.Config.Private = []string{r.workspace("gateway.yaml"), r.workspace("state"), r.workspace("state/keys"), r.workspace("absent")}
	r.env.Mounts = []config.Mount{{Source: data, Target: "/data", ReadOnly: true}}
	r.want(`cat /data/in gateway.yaml; ls state; touch /data/out 2>/dev/null || echo " read-only"; echo made >file`, "data read-only")
	if got, _ := os.ReadFile(r.workspace("file")); string(got) != "made\n" {
		t.Errorf("the workspace has %q", got)
	}
	for source, want := range map[string]string{"planted": "commands can change", "state": "must not reach", "absent": "no such file"} {
		r.env.Mounts[0].Source = r.workspace(source)
		r.wantError(r.try(shell.Command{Script: "true"}).err, want)
	}
}

func TestDockerCachesWhatAnImageCanHold(t *testing.T) {
	t.Parallel()
	// Each installer notes its arguments, and whether it has a network and the workspace.
	installer := []byte("#!/bin/sh\necho \"${0##*/} $*\" $(ls /sys/class/net | grep eth) $(ls -d /workspace 2>/dev/null) >>/installed\n")
	r := newRig(t, "docker", map[string][]byte{"/bin/apt-get": installer, "/bin/python3": installer})
	r.env.Apt, r.env.Pip, r.env.Network = []string{"git"}, []string{"a>=1", "b"}, "off"
	wantSteps := func(want int) {
		t.Helper()
		r.restart()
		if res := r.try(shell.Command{Script: "true"}); res.err != nil || len(res.steps) != want {
			t.Fatalf("%+v, want %d steps", res, want)
		}
	}

	r.env.Setup = []string{"echo built >/tmp/tool"}
	wantSteps(4)
	r.sh("touch /tmp/scratch")
	wantSteps(1)
	r.want("cat /installed /tmp/*", "apt-get update eth0\napt-get install -y --no-install-recommends -- git eth0\n"+
		"python3 -m pip install --disable-pip-version-check --no-cache-dir -- a>=1 b eth0\nbuilt")

	r.env.Setup = []string{"echo built >>in-the-workspace"}
	wantSteps(2)
	wantSteps(2)
}

func TestDockerContainerThatDiedIsMadeAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, "docker", nil)
	r.sh("true")
	dockertest.Docker(t, "kill", r.docker("ps")[0])
	r.want("echo once >>log; cat log", "once")

	kill := onOutput(func() { _ = exec.Command("docker", "kill", r.sh("hostname")).Run() })
	if err := r.try(shell.Command{Script: "echo twice >>log; echo; sleep 300", Output: kill}).err; !errors.Is(err, shell.ErrOutcomeUnknown) {
		t.Errorf("in a container that dies: %v", err)
	}
	r.want("cat log", "once\ntwice")
}

func TestDockerThatIsDownIsAnError(t *testing.T) {
	r := newRig(t, "e2b", nil) // needs no engine
	r.env.Backend = "docker"
	for host, want := range map[string]string{"unix://" + r.workspace("none.sock"): "start Docker", "ssh://example.com": "only unix:// and tcp://"} {
		t.Setenv("DOCKER_HOST", host)
		r.wantError(r.try(shell.Command{Script: "touch ran"}).err, want)
	}
	if _, err := os.Stat(r.workspace("ran")); err == nil || r.records() != 0 {
		t.Errorf("the command ran, or left %d records", r.records())
	}
}

func BenchmarkWarmContainer(b *testing.B) {
	r := newRig(b, "docker", nil)
	container := r.sh("hostname")
	b.Run("gateway", func(b *testing.B) {
		for b.Loop() {
			r.sh("echo hello")
		}
	})
	b.Run("docker exec", func(b *testing.B) {
		for b.Loop() {
			dockertest.Docker(b, "exec", container, "sh", "-c", "echo hello")
		}
	})
}
