package target_test

import (
	"context"
	"fmt"
	"testing"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/egress"
	"gateway/shell/target"
	"gateway/test/sim/dockertest"
)

func TestDockerAsksThroughItsProxy(t *testing.T) {
	t.Parallel()
	r := newRig(t, "docker", map[string][]byte{"/www/index.html": []byte("served\n")})
	id := dockertest.Docker(t, "run", "-d", "--rm", r.env.Image, "sh", "-c",
		"for port in 80 81 82 83; do httpd -p $port -h /www; done; touch /up; sleep 600")
	dockertest.Docker(t, "exec", id, "sh", "-c", "until test -e /up; do sleep 0.1; done")
	server := dockertest.Docker(t, "inspect", "-f", "{{.NetworkSettings.Networks.bridge.IPAddress}}", id)
	r.target.Channel.Sandbox = config.Sandbox{Network: config.NetworkAsk, Hosts: []string{server + ":80"}}
	if !target.AsksForHosts(r.target.Channel) {
		t.Fatal("an environment that sets no network does not ask")
	}

	asked := make(chan egress.Question, 4)
	c := shell.Command{
		Script: `for port in 80 81 82 83; do timeout 20 wget -qO- "http://$1:$port/" 2>/dev/null || echo failed; done`,
		Args:   []string{server},
		Network: shell.Network{Hosts: []string{server + ":81"}, Ask: func(_ context.Context, q egress.Question) bool {
			asked <- q
			return q.Port == 82 && q.Private
		}},
	}
	res := r.try(c)
	want := fmt.Sprintf("[%[1]s:80 %[1]s:81 %[1]s:82] [%[1]s:83]", server)
	if res.err != nil || res.out != "served\nserved\nserved\nfailed\n" || fmt.Sprint(res.Reached, res.Refused) != want || len(asked) != 2 {
		t.Errorf("got %+v after %d questions", res, len(asked))
	}

	r.env.Network = "allowlist" // to which nothing adds
	if res := r.try(c); res.out != "served\nfailed\nfailed\nfailed\n" || len(asked) != 2 {
		t.Errorf("under an allowlist, got %+v after %d questions", res, len(asked))
	}
	r.close()
	r.wantNothingLeft()
}
