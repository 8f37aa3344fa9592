package deploy_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"gateway/test/rig"
	"gateway/test/sim/dockertest"
	"gateway/test/sim/telegramsim"
	"gateway/test/wait"
)

// composeFlags returns the restrictions of the compose file, as flags of `docker run`.
func composeFlags(t *testing.T) []string {
	t.Helper()
	var file struct {
		Services map[string]struct {
			ReadOnly    bool     `yaml:"read_only"`
			CapDrop     []string `yaml:"cap_drop"`
			SecurityOpt []string `yaml:"security_opt"`
			Tmpfs       []string
		}
	}
	if err := yaml.Unmarshal([]byte(read(t, repository(t)+"/deploy/compose.yaml")), &file); err != nil {
		t.Fatal(err)
	}
	s := file.Services["gateway"]
	return []string{fmt.Sprint("--read-only=", s.ReadOnly), "--cap-drop", s.CapDrop[0], "--security-opt", s.SecurityOpt[0], "--tmpfs", s.Tmpfs[0]}
}

func TestImageDoesTheMainJobConfinedAndLeavesNoZombies(t *testing.T) {
	r := newRig(t)
	id := strings.ToLower(rand.Text()[:12])
	image, volume := "gateway-test-image:"+id, "gateway-test-config-"+id
	base := withPrograms(t, map[string][]byte{}, "bash", "install", "tini")
	output(t, []string{"DOCKER_BUILDKIT=0"}, "docker", "build", "--force-rm", "--network=none", "--tag", image,
		"--build-arg", "BUILDER="+builderImage(t), "--build-arg", "RUNTIME="+base, "--build-arg", "PACKAGES=", "--build-arg", "VERSION=1.2.3", ".")

	flags := append(composeFlags(t), "--volume", volume+":/etc/gateway")
	t.Cleanup(func() { dockertest.Docker(t, "volume", "rm", "--force", volume) })
	once := func(args ...string) {
		t.Helper()
		dockertest.Docker(t, append(append([]string{"run", "--rm", "--network=host"}, flags...), args...)...)
	}
	once("--env", "TELEGRAM_BOT_TOKEN="+telegramsim.Token, "--env", "OPENAI_API_KEY="+rig.ModelKey, image,
		"init", "--platform", "telegram", "--api-url", r.Chat.Connection().APIURL, "--base-url", r.Model.URL(), "--owner", r.Chat.User(owner))
	var crowd []string // each has a chat of their own, so the platform's pace costs no time
	for n := range 50 {
		crowd = append(crowd, r.Chat.User(n+1))
	}
	once("--entrypoint", "sh", image, "-c", `sed -i 's/allowed_users: .*/allowed_users: `+strings.Join(crowd, ",")+`/' gateway.yaml
		printf 'gateway: {port: 0}\ncommands: {orphan: {run: "(sleep 0.1 &); echo left one", ask: false}}\n' >>gateway.yaml`)

	box := start(t, append(flags, "--health-interval=1s", image)...)
	_, err := r.Chat.AwaitConnected(r.Context(), 1)
	r.Must(err)
	doMainJob(t, r, "/etc/gateway/gateway.yaml")
	inside := func(script string) string { return dockertest.Docker(t, "exec", box, "sh", "-c", script) }
	wantContains(t, inside("id -u; cat /proc/1/comm /workspace/answer; gateway version"), "10001\ntini\n42\ngateway 1.2.3 ")

	for n := range crowd {
		r.Await(r.Tell(n+1, "/orphan"), "left one")
	}
	inside("sleep 0.1 &") // an orphan that no keeper adopts, as a health check might leave
	wait.Until(t, "no zombie or orphan is left", func() bool {
		return inside(`cat /proc/[0-9]*/stat 2>/dev/null | grep -c -e ') Z ' -e '(sleep)' || true`) == "0"
	})
	wait.Until(t, "the container is healthy", func() bool {
		return dockertest.Docker(t, "inspect", "--format", "{{.State.Health.Status}}", box) == "healthy"
	})

	dockertest.Docker(t, "stop", "--time=60", box)
	if code := dockertest.Docker(t, "wait", box); code != "0" {
		t.Errorf("exit code %s after docker stop", code)
	}
}
