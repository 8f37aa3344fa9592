package node

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/egress"
	"gateway/shell/ssh/wire"
)

// probe says whether it can write outside the workspace.
const probe = "touch DIR/outside 2>/dev/null && echo free || echo fenced"

func named(name string, args ...string) wire.Run {
	return wire.Run{Args: args, Origin: shell.Origin{Request: "r1", Requester: "U1", Named: name}}
}

func TestOnlyItsFileLetsANodeRunUnconfined(t *testing.T) {
	r := newRig(t, "{}")
	for file, unconfined := range map[string]string{
		"{}":                         "refused: the server takes no unconfined call",
		"sandbox: {network: true}":   "refused: the server takes no unconfined call",
		"sandbox: {escalate: false}": "refused: the server takes no unconfined call",
		"sandbox: {escalate: true}":  "free",
		"sandbox: off":               "free",
	} {
		r.write("node.yaml", file)
		r.want(wire.Run{Script: probe, Mode: shell.Unconfined}, unconfined)
		r.want(wire.Run{Script: probe, Mode: shell.Confined}, "fenced")
		r.want(wire.Run{Script: "touch here 2>/dev/null || echo fenced", Mode: shell.LookOnly}, "fenced")
		r.want(wire.Run{Script: probe, Mode: "other"}, "refused: ")
		if got := r.run(wire.Run{Script: "true", Detach: true}); (got == "") != (unconfined == "free") {
			t.Errorf("detach under %s: %q", file, got)
		}
	}
}

func TestAKernelThatCannotConfineRefuses(t *testing.T) {
	r := newRig(t, "sandbox: off", func(n *Node) { n.machine.Unconfinable = errors.New("no Landlock") })
	r.want(wire.Run{Script: probe}, "refused: ", "no Landlock", "sandbox.escalate")
	r.want(wire.Run{Script: probe, Mode: shell.Unconfined}, "free")
	contains(t, r.node.Describe(wire.Narrowing{}).Problem, "no Landlock")
}

func TestDenyRulesAndABrokenFile(t *testing.T) {
	r := newRig(t, `permissions: {deny: ["echo no *"]}`)
	r.want(wire.Run{Script: "echo yes"}, "yes\n")
	r.want(wire.Run{Script: "true && sh -c 'echo no more'"}, `refused: it matches the server's deny rule "echo no *"`)
	r.want(wire.Run{Script: "echo ("}, "refused: the command does not parse")
	r.write("node.yaml", "permission: {}")
	r.want(wire.Run{Script: "echo yes"}, "refused: ", "node.yaml:1:1", `did you mean "permissions"?`)
	_ = os.Remove(r.dir + "/node.yaml")
	r.want(wire.Run{Script: "echo yes"}, "refused: ", "no such file")
	r.write("node.yaml", "{}")
	r.want(wire.Run{Script: "echo no more"}, "no more\n")
}

func TestOwnCommands(t *testing.T) {
	r := newRig(t, `
commands:
  greet:
    run: echo "$1 $2 [$EXTRA] $GATEWAY_REQUESTER $(basename $PWD)"
    params: [{name: who, pattern: "[a-z]+"}, {name: how, default: warmly}]
  free: {run: "`+probe+`", unconfined: true, cwd: /}
  held: {run: "`+probe+`"}
  planted: {run: "true", unconfined: true}
  secret: {run: "echo $TOKEN $HOME", cwd: /, env: {TOKEN: "{file:token}"}}
  exposed: {run: "true", env: {TOKEN: "{file:token}"}}
  slow: {run: sleep 60, timeout: 50ms}
`)
	r.write("token", "s3cr3t-9f8e7d6c")
	with := func(request wire.Run, change func(*wire.Run)) wire.Run {
		change(&request)
		return request
	}
	unconfined := func(c *wire.Run) { c.Mode = shell.Unconfined }
	r.want(with(named("greet", "ann"), func(c *wire.Run) { c.Env, c.Dir = []string{"EXTRA=1"}, "/" }), "ann warmly [] U1 workspace")
	r.want(named("greet", "ann;id"), "refused: ", "who must match")
	r.want(with(named("greet", "ann"), func(c *wire.Run) { c.Script = "echo other" }), "refused: ", "another script")
	r.want(named("absent"), `refused: the server has no command "absent"`)
	r.want(with(named("absent"), func(c *wire.Run) { c.Script = "echo $GATEWAY_REQUEST_ID" }), "r1\n")
	r.want(named("free"), "refused: ", "did not say so")
	r.want(with(named("free"), unconfined), "free\n")
	r.want(with(named("held"), unconfined), "fenced")
	r.want(with(named("planted"), unconfined), "refused: ", "can plant files")
	r.want(named("exposed"), "refused: ", "can plant files")
	r.want(wire.Run{Script: "cat DIR/token"}, "Permission denied")
	if got := r.run(named("secret")); strings.Contains(got, "s3cr3t") || !strings.HasSuffix(got, " /nonexistent\n") {
		t.Errorf("a command with a secret printed %q", got)
	}
	r.start(with(named("slow"), func(c *wire.Run) { c.Timeout = time.Hour }))
	if _, ending := r.finish(); !ending.TimedOut || !strings.Contains(strings.Join(ending.Hints, ""), "the server's own, of 50ms") {
		t.Errorf("the node's lower time limit gave %+v", ending)
	}
	_, findings := r.node.Lint()
	if len(findings) != 2 {
		t.Fatalf("got %v", findings)
	}
	contains(t, fmt.Sprint(findings), "node.yaml:8:3", "/planted is unconfined", "/exposed has secrets in env")
}

func TestTheGatewaysNamedCommandsStartWhereNothingCanBePlanted(t *testing.T) {
	r := newRig(t, "sandbox: {escalate: true, write: [DIR/cache]}")
	r.write("cache/app/file", "")
	r.write("apart/file", "")
	if err := os.Symlink("cache", r.dir+"/link"); err != nil {
		t.Fatal(err)
	}
	for dir, exposed := range map[string]bool{
		"": true, "sub": true, r.dir + "/cache/app": true, r.dir + "/link": true, "../../../../../cache": true,
		r.dir + "/home/.local/state/gateway-node/commands/home": true, r.dir + "/apart": false, "../../../../../apart": false,
	} {
		secret, unconfined := named("deploy"), named("deploy")
		secret.Script, secret.Dir, secret.Env = "echo $TOKEN $HOME", dir, []string{"TOKEN=t"}
		unconfined.Script, unconfined.Dir, unconfined.Mode = probe, dir, shell.Unconfined
		if exposed {
			r.want(secret, "refused: /deploy has secrets in env", "the gateway's config")
			r.want(unconfined, "refused: /deploy is unconfined")
		} else {
			r.want(secret, "t /nonexistent\n")
			r.want(unconfined, "free")
		}
	}
}

func TestAChannelOnlyNarrows(t *testing.T) {
	r := newRig(t, "sandbox: {read: [DIR/data/app], write: [DIR/data/cache]}")
	for _, file := range []string{"data/app/file", "data/cache/file"} {
		r.write(file, "contents")
		r.want(wire.Run{Script: "cat DIR/" + file}, "contents")
		r.want(wire.Run{Script: "cat DIR/" + file, Sandbox: wire.Narrowing{Hide: []string{r.dir + "/data"}}}, "Permission denied")
	}
	contains(t, r.node.Describe(wire.Narrowing{Network: "true"}).Confinement, "network by approval")
	contains(t, r.node.Describe(wire.Narrowing{Network: "false"}).Confinement, "no network")
}

func TestAHostIsAQuestionToTheGateway(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	r := newRig(t, "{}")
	request := wire.Run{
		Script:  fmt.Sprintf("(: </dev/tcp/127.0.0.1/%d) 2>/dev/null && echo reached || echo kept", listener.Addr().(*net.TCPAddr).Port),
		Network: wire.Network{Asks: true},
	}
	for allow, want := range map[bool]string{true: "reached", false: "kept"} {
		var asked string
		r.answer = func(q egress.Question) bool { asked = q.String(); return allow }
		r.want(request, want)
		contains(t, asked, listener.Addr().String())
	}
	r.answer = func(q egress.Question) bool { t.Errorf("asked about %v", q); return true }
	r.write("node.yaml", "sandbox: {hosts: [localhost]}")
	r.want(request, "reached")
	r.write("node.yaml", "sandbox: {network: false}")
	request.Network.Listed = []string{"localhost"}
	r.want(request, "kept")
}

// This only reads the rules, and connects nowhere.
func TestTheGatewayCannotListAMetadataAddress(t *testing.T) {
	listed := []string{"169.254.169.254", "169.254.169.254/32", "[::ffff:169.254.169.254]:80", "example.com"}
	c, err := (&rules{Node: &config.Node{}}).ordinaryCommand(wire.Run{Script: "true", Network: wire.Network{Listed: listed}})
	if err != nil || !slices.Equal(c.Network.Listed, []string{"example.com"}) {
		t.Errorf("got %v, %v", c.Network.Listed, err)
	}
}
