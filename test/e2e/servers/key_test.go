package servers

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"gateway/test/sim/sshdtest"
)

// logIn connects to s with the gateway's key, and not through the gateway.
func (d *desk) logIn(s *sshdtest.Server) *ssh.Client {
	key, err := ssh.ParsePrivateKey([]byte(d.read(filepath.Join(d.State, "ssh_key"))))
	d.Must(err)
	hostKey, _, _, _, err := ssh.ParseAuthorizedKey([]byte(s.HostKey()))
	d.Must(err)
	client, err := ssh.Dial("tcp", s.Address(),
		&ssh.ClientConfig{User: s.User(), Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: ssh.FixedHostKey(hostKey)})
	d.Must(err)
	d.T.Cleanup(func() { client.Close() })
	return client
}

func TestThroughAJumpHostTheKeyGetsTheNodeAndItsListAlone(t *testing.T) {
	d := newDesk(t)
	jump, db := d.machine(sshdtest.Options{}), d.machine(sshdtest.Options{})
	strict := d.machine(sshdtest.Options{Config: "AllowStreamLocalForwarding no\n"})
	d.add("jump", jump.Login())
	d.add("strict", strict.Login(), "--via", "jump")
	holds(d.T, d.add("db", db.Login(), "--via", "strict"), "via: strict", "AllowStreamLocalForwarding no")
	d.expect("", []string{"add", "jump", jump.Login(), "--yes"}, 0, "authorized_keys is up to date")
	d.expect("", []string{"check"}, 0)

	for s, behind := range map[*sshdtest.Server]*sshdtest.Server{jump: strict, strict: db, db: nil} {
		client := d.logIn(s)
		d.expectOnlyTheNode(client, s)
		for _, to := range []*sshdtest.Server{jump, strict, db} {
			if _, err := client.Dial("tcp", to.Address()); (err == nil) != (to == behind) {
				t.Errorf("a forward from %s to %s: %v", s.Address(), to.Address(), err)
			}
		}

		socket, err := net.Listen("unix", filepath.Join(s.Home(), "service"))
		d.Must(err)
		defer socket.Close()
		d.Must(os.Chmod(socket.Addr().String(), 0o777))
		if _, err := client.Dial("unix", socket.Addr().String()); err == nil {
			t.Error("the key reached a Unix socket")
		}
		for _, host := range []string{"127.0.0.1", "localhost", "NONE"} {
			for _, port := range []uint32{0, 1} {
				if granted, _, _ := client.SendRequest("tcpip-forward", true, ssh.Marshal(tcpForward{host, port})); granted {
					t.Errorf("the key got a remote forward at %s:%d", host, port)
				}
			}
		}
		// No key option closes this on a jump host, which is why `add` and the manual name sshd's setting.
		if _, err := client.ListenUnix(filepath.Join(s.Home(), "new")); (err == nil) != (s == jump) {
			t.Errorf("making a Unix socket on %s: %v", s.Address(), err)
		}
		if _, err := client.ListenUnix(s.AuthorizedKeys()); err == nil {
			t.Error("the key put a socket in place of a file")
		}
	}
}

// tcpForward is the request for a remote forward, with the host as it is written. The library's Listen may resolve it.
type tcpForward struct {
	Host string
	Port uint32
}

func (d *desk) expectOnlyTheNode(client *ssh.Client, s *sshdtest.Server) {
	const script = `touch "$HOME/ran"`
	for name, start := range map[string]func(*ssh.Session) error{
		"shell":   (*ssh.Session).Shell,
		"command": func(session *ssh.Session) error { return session.Start(script) },
		"sftp":    func(session *ssh.Session) error { return session.RequestSubsystem("sftp") },
	} {
		session, err := client.NewSession()
		d.Must(err)
		if session.RequestPty("dumb", 24, 80, nil) == nil {
			d.T.Error("the key got a terminal")
		}
		if granted, _ := session.SendRequest("auth-agent-req@openssh.com", true, nil); granted {
			d.T.Error("the key got agent forwarding")
		}
		session.Stdin = strings.NewReader(script + "\n")
		d.Must(start(session))
		if name != "sftp" { // the library cannot wait for a subsystem
			_ = session.Wait()
		}
		session.Close()
	}
	if _, err := os.Stat(filepath.Join(s.Home(), "ran")); err == nil {
		d.T.Error("the key ran a command of its own")
	}
	if log := s.Log(); strings.Contains(log, "Starting session: subsystem") || strings.Contains(log, "Starting session: shell") {
		d.T.Error("sshd started more than the forced command")
	}
}
