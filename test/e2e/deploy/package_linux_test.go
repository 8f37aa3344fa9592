package deploy_test

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim/boxsim"
	"gateway/test/sim/dockertest"
	"gateway/test/sim/telegramsim"
)

func TestPackage(t *testing.T) {
	t.Parallel()
	boxsim.NeedProgram(t, "dpkg-deb")
	dist := t.TempDir()
	// One target and no -trimpath, so that the build cache serves.
	output(t, []string{"DIST=" + dist, "TARGETS=linux/" + runtime.GOARCH, "BUILD_FLAGS="}, "deploy/release.sh", "v1.2.3")
	deb := filepath.Join(dist, "gateway_1.2.3_"+runtime.GOARCH+".deb")

	t.Run("unpacked", func(t *testing.T) { testUnpacked(t, deb) })
	t.Run("installed, set up and upgraded", func(t *testing.T) { testInstalled(t, deb) })
}

func testUnpacked(t *testing.T, deb string) {
	r := newRig(t)
	root := t.TempDir()
	output(t, nil, "dpkg-deb", "--extract", deb, root)
	wantContains(t, read(t, root+"/usr/share/bash-completion/completions/gateway"), "complete -o default")
	r.Binary = root + strings.Fields(setting(t, "ExecStart"))[0]

	program, err := elf.Open(r.Binary)
	r.Must(err)
	defer program.Close()
	if program.Section(".interp") != nil {
		t.Error("the binary is not static")
	}
	version, _ := r.CLI("version")
	wantContains(t, version, "gateway 1.2.3 ")
	r.Configure(rig.Config{Channel: asking})
	r.Start()
	doMainJob(t, r, r.Config)
}

// testInstalled plays systemd's part by hand: the unit's user, variables and command line.
func testInstalled(t *testing.T, deb string) {
	r := newRig(t)
	image := withPrograms(t, map[string][]byte{"var/lib/dpkg/status": nil, "etc/group": []byte("root:x:0:\n")},
		"bash", "dpkg", "dpkg-deb", "dpkg-split", "install", "tar", "useradd")
	box := start(t, "--volume", deb+":/gateway.deb:ro", image, "sleep", "3600")
	asRoot := func(script string) string {
		t.Helper()
		return output(t, nil, "docker", "exec", box, "bash", "-ec", script)
	}
	const install = "dpkg --force-depends --force-bad-path --force-architecture --install /gateway.deb"
	wantContains(t, asRoot(install), "sudo gateway init")

	wantContains(t, asRoot(fmt.Sprintf("TELEGRAM_BOT_TOKEN=%s OPENAI_API_KEY=%s gateway init --platform telegram --api-url %s --base-url %s",
		telegramsim.Token, rig.ModelKey, r.Chat.Connection().APIURL, r.Model.URL())), "sudo systemctl enable --now gateway")
	wantContains(t, asRoot("cd /etc/gateway; stat -c '%n %U:%G %a' . gateway.* .gateway/tools/*"),
		". root:gateway 750", "gateway.env root:root 600", "gateway.yaml root:gateway 640", "example.py root:gateway 640")

	folders := "/var/lib/" + strings.ReplaceAll(setting(t, "StateDirectory"), " ", ":/var/lib/")
	asRoot("install -d -m 700 -o gateway /run/credentials " + strings.ReplaceAll(folders, ":", " ") +
		"; install -m 400 -o gateway /etc/gateway/gateway.env /run/credentials/gateway.env" +
		"; sed -i 's/^gateway:$/&\\n  port: 0/' /etc/gateway/gateway.yaml")
	serve := func(nth int) {
		t.Helper()
		dockertest.Docker(t, "exec", "--detach", "--user", setting(t, "User"), "--env", "STATE_DIRECTORY="+folders, "--env", setting(t, "Environment"),
			"--env", "CREDENTIALS_DIRECTORY=/run/credentials", box, "bash", "-c", "echo $$ >/tmp/pid; exec "+setting(t, "ExecStart"))
		_, err := r.Chat.AwaitConnected(r.Context(), nth)
		r.Must(err)
	}
	serve(1)
	_, line, _ := strings.Cut(r.Await(r.Tell(owner, "hello"), "gateway pair approve").Text, "gateway pair approve ")
	asRoot("gateway pair approve " + line[:8] + " --owner")
	doMainJob(t, r, "/etc/gateway/gateway.yaml")
	wantContains(t, asRoot("gateway doctor"), "chat "+r.Chat.User(owner), "0 failures")
	wantContains(t, asRoot("chmod 600 /etc/gateway/gateway.yaml; ! gateway doctor; chmod 640 /etc/gateway/gateway.yaml"), "the daemon's user cannot read")

	const sums = "md5sum /etc/gateway/gateway.*"
	before := asRoot(sums)
	asRoot(install + "; kill $(</tmp/pid); while [ -e /proc/$(</tmp/pid)/exe ]; do sleep 0.05; done")
	if after := asRoot(sums); after != before {
		t.Errorf("the upgrade changed the config from\n%s\nto\n%s", before, after)
	}
	serve(r.Chat.Connections() + 1)
	wantContains(t, approved(r, "cat answer"), "42") // the pairing and the workspace are still there

	asRoot("dpkg --force-bad-path --purge gateway; test ! -e /usr/bin/gateway; test -s /var/lib/gateway/gateway.db; " + sums)
}
