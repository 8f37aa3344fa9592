// Package deploy_test tries each way of installing the gateway: the systemd
// unit, the package, the image and `go install`. The package is only ever
// installed in a container.
package deploy_test

import (
	"crypto/rand"
	"os"
	"os/exec"
	"strings"
	"testing"

	"gateway/shell/local"
	"gateway/test/rig"
	"gateway/test/sim/boxsim"
	"gateway/test/sim/dockertest"
	"gateway/test/sim/telegramsim"
)

const owner = 0

// asking has the owner approve each command.
const asking = `
owner_user_id: "$U0"
allow_shell: true
auto_approve_shell: false
`

func newRig(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	boxsim.Need(t, "a kernel that can confine", local.Unsupported())
	return rig.New(t, telegramsim.New())
}

func repository(t *testing.T) string {
	t.Helper()
	root, err := rig.Root()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// output runs a program in the repository, with cgo off as in every build that we ship.
func output(t *testing.T, env []string, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = repository(t), append(append(os.Environ(), "CGO_ENABLED=0"), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func wantContains(t *testing.T, got string, fragments ...string) {
	t.Helper()
	for _, want := range fragments {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

// approved has the owner ask for a command and approve it, and returns the answer.
func approved(r *rig.Rig, script string) string {
	r.T.Helper()
	mark := r.Tell(owner, "run "+script)
	r.Press(r.AwaitCard(mark, script), owner, "Approve")
	return r.Await(mark, "result:").Text
}

// doMainJob wants a command to write its workspace, and not to read the given config.
func doMainJob(t *testing.T, r *rig.Rig, config string) {
	t.Helper()
	wantContains(t, approved(r, "echo $((6*7)) >answer; cat answer "+config), "42", "Permission denied")
}

// withPrograms returns an image of busybox and some of this machine's programs.
func withPrograms(t *testing.T, files map[string][]byte, names ...string) string {
	t.Helper()
	for _, name := range names {
		path := boxsim.NeedProgram(t, name)
		files["usr/local/bin/"+name] = []byte(read(t, path))
		for word := range strings.FieldsSeq(output(t, nil, "ldd", path)) {
			if strings.HasPrefix(word, "/") {
				files[word] = []byte(read(t, word))
			}
		}
	}
	return dockertest.Busybox(t, files)
}

// start runs a container that shares this machine's loopback, where the stand-ins are.
func start(t *testing.T, args ...string) (name string) {
	t.Helper()
	name = "gateway-test-" + rand.Text()[:12]
	dockertest.Docker(t, append([]string{"run", "--detach", "--network=host", "--name", name}, args...)...)
	t.Cleanup(func() {
		if log, _ := exec.Command("docker", "logs", name).CombinedOutput(); t.Failed() {
			t.Logf("log of the container:\n%s", log)
		}
		dockertest.Docker(t, "rm", "--force", "--volumes", name)
	})
	return name
}

func TestGoInstallNeedsOnlyWhatACloneHas(t *testing.T) {
	r := newRig(t)
	// Building in a real clone would compile everything again.
	const sources = `{{range .GoFiles}}{{$.Dir}}/{{println .}}{{end}}{{range .EmbedFiles}}{{$.Dir}}/{{println .}}{{end}}`
	const script = `go list -f "$0" ./... | xargs -d '\n' git ls-files --others --ignored --exclude-standard --`
	if ignored := output(t, nil, "bash", "-eo", "pipefail", "-c", script, sources); ignored != "" {
		t.Errorf("git ignores these sources:\n%s", ignored)
	}
	bin := t.TempDir()
	output(t, []string{"GOBIN=" + bin}, "go", "install", "./cmd/gateway")
	r.Binary = bin + "/gateway"
	r.Configure(rig.Config{Channel: asking})
	r.Start()
	doMainJob(t, r, r.Config)
}
