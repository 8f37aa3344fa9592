package servers

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"gateway/test/executable"
	"gateway/test/rig"
	"gateway/test/sim/sshdtest"
)

func TestAddFromNothingAndAgainAsAnUpgrade(t *testing.T) {
	d := newDesk(t)
	s := d.machine(sshdtest.Options{Shell: "/bin/bash"})
	const nodeFile = `it's "my" $node.yaml`
	d.Must(s.WriteFile(nodeFile, "sandbox: {escalate: true}\n"))
	d.appendTo("config", "Host alias\nHostName "+strings.Replace(s.Address(), ":", "\nPort ", 1))
	d.expect("", []string{"check"}, 0, "There are no servers")

	out := d.add("web-1", s.User()+"@alias", "--tags", "web,1.10", "--node-config", filepath.Join(s.Home(), nodeFile))
	hostKey, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(s.HostKey()))
	holds(d.T, out, ssh.FingerprintSHA256(hostKey), "this installs "+installedNode(s), `ssh: "`+s.Login()+`"`, "takes unconfined calls too")
	if logins := strings.Count(s.Log(), "Accepted publickey"); logins != 2 {
		t.Errorf("there were %d logins, want the operator's and the gateway's", logins)
	}
	keys := d.read(s.AuthorizedKeys())
	if !strings.HasPrefix(keys, d.key+"\nrestrict,command=") || !strings.HasSuffix(keys, " "+d.expect("", []string{"key"}, 0)) {
		t.Errorf("authorized_keys is:\n%s", keys)
	}
	d.expect("", []string{"list"}, 0, s.Login(), "web,1.10")
	d.expect("", []string{"check", "1.10", "--json"}, 0, `"state": "ok"`, `"confinement": "sandboxed`)

	d.Must(os.Remove(installedNode(s)))
	d.Must(executable.Write(installedNode(s), []byte("#!/bin/sh\nexit 1\n")))
	d.expect("", []string{"check"}, 1, "failed", "\nweb-1: ")
	again := []string{"add", "web-1", s.Login(), "--yes"}
	d.expect("", again, 0, "this replaces", "takes unconfined calls too", "has it already")
	if now := d.read(s.AuthorizedKeys()); now != keys {
		t.Errorf("an upgrade changed authorized_keys to:\n%s", now)
	}

	d.Must(s.ChangeHostKey())
	d.expect("", again, 1, "Host key verification failed", "Nothing was changed")
	d.appendTo("known_hosts", "["+strings.Replace(s.Address(), ":", "]:", 1)+" "+s.HostKey())
	d.expect("", again, 0, "gateway is up to date", "WARNING: the config has another host key", "Change these keys", s.HostKey())
}

func TestAddThatIsRefusedChangesNothing(t *testing.T) {
	d := newDesk(t)
	s := d.machine(sshdtest.Options{})
	d.Must(os.WriteFile(filepath.Join(d.Dir, "riscv"), []byte("\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xf3\x00"), 0o755))
	for _, tt := range []struct{ answer, flags, want string }{
		{"n\n", "", "stopped. Nothing was changed"},
		{"", "", "In a script, give --yes"},
		{"y\n", "--binary " + d.Dir + "/riscv", "is for Linux riscv64; give --binary a gateway that is built for linux/"},
		{"y\n", "--binary " + d.Config, "is not a program"},
		{"y\n", "--binary /bin/false", "could not install"},
		{"y\n", "--node-config " + s.Home() + "/absent.yaml", "write the node's file there first"},
		{"y\n", "--via nowhere", "not a server in the config"},
		{"y\n", "--tags a;b", "cannot be a name or a tag"},
	} {
		d.expect(tt.answer, append([]string{"add", "web-1", s.Login()}, strings.Fields(tt.flags)...), 1, tt.want)
		if left, _ := filepath.Glob(installedNode(s) + "*"); left != nil || d.read(s.AuthorizedKeys()) != d.key {
			t.Fatalf("%q left %q, and these keys:\n%s", tt.flags, left, d.read(s.AuthorizedKeys()))
		}
	}
}

func TestListTellsAServerForNobodyFromOneForAnyone(t *testing.T) {
	d := newDesk(t)
	for users, want := range map[string]string{"": "anyone admitted", ", users: []": "nobody", ", users: [U1, U2]": "U1, U2"} {
		d.Configure(rig.Config{Top: fmt.Sprintf("servers: {db: {ssh: deploy@db.example.com, host_key: %q%s}}", d.key, users)})
		d.expect("", []string{"list"}, 0, want)
	}
}

func TestDoctorAndConsoleShowEachServer(t *testing.T) {
	d := newDesk(t)
	s := d.machine(sshdtest.Options{})
	d.add("well", s.Login())
	broken := d.machine(sshdtest.Options{})
	d.Must(broken.InstallNode(sshdtest.Node{Binary: d.Binary, PublicKey: d.expect("", []string{"key"}, 0), File: "<b>: 1\n"}))
	d.servers += fmt.Sprintf("  broken: {ssh: %q, host_key: %q}\n", broken.Login(), broken.HostKey())
	d.Configure(d.config())
	out, _ := d.CLI("doctor")
	holds(d.T, out, "ok    server well: gateway ", "FAIL  server broken: ")

	d.Start()
	out, _ = d.CLI("status")
	holds(d.T, out, "servers:       2 in the config")
	get := func(path string) string { return send(d.Rig, http.MethodGet, path, controlToken(d.Rig)) }
	holds(d.T, get("/api/servers"), `"state":"ok"`, `"state":"failed"`)

	relay := s.Relay(t)
	relay.Freeze()
	d.servers += fmt.Sprintf("  hangs: {ssh: %q, host_key: %q}\n", relay.Login(), s.HostKey())
	d.Reconfigure(d.config())
	holds(d.T, get("/servers"), `href="/servers"`, ">ok<", "sandboxed", ">failed<", "&lt;b&gt;", ">checking<")
	d.Reconfigure(rig.Config{})
	if page := get("/approvals"); strings.Contains(page, `href="/servers"`) {
		t.Error("the tab is shown with no servers")
	}
}
