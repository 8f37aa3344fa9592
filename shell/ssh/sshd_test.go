package ssh_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"
	cryptossh "golang.org/x/crypto/ssh"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/ssh"
	"gateway/test/rig"
	"gateway/test/sim/sshdtest"
	"gateway/test/wait"
)

// fleet is a pool with a key of its own.
type fleet struct {
	testing.TB
	*ssh.Pool
	cfg *config.Config
	key string
}

func newFleet(t testing.TB) *fleet {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	f := &fleet{TB: t, Pool: ssh.NewPool(zap.NewNop()), cfg: &config.Config{Gateway: config.Gateway{StateDir: t.TempDir()}}}
	var err error
	f.key, err = ssh.PublicKey(f.cfg)
	f.must(err)
	t.Cleanup(func() { f.Close() })
	return f
}

func (f *fleet) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// node starts an sshd that has a node for the fleet's key.
func (f *fleet) node(o sshdtest.Options, n sshdtest.Node) *sshdtest.Server {
	d := sshdtest.Start(f.TB, o)
	binary, err := rig.Binary()
	f.must(err)
	n.Binary, n.PublicKey, n.File = binary, f.key, cmp.Or(n.File, "{}")
	f.must(d.InstallNode(n))
	return d
}

func (f *fleet) server(d *sshdtest.Server, login string) *config.Server {
	key, _, _, _, err := cryptossh.ParseAuthorizedKey([]byte(d.HostKey()))
	f.must(err)
	user, address, _ := config.ParseLogin(login)
	return &config.Server{Name: "web", User: user, Address: address, HostKey: key}
}

func (f *fleet) try(ctx context.Context, s *config.Server, c shell.Command) (shell.Exit, error) {
	r, err := f.Connect(ctx, f.cfg, s, config.Sandbox{Network: config.NetworkAsk})
	if err != nil {
		return shell.Exit{}, err
	}
	defer r.Close()
	return r.Run(ctx, c)
}

// want looks for each part in a script's output, or in its error.
func (f *fleet) want(s *config.Server, script string, parts ...string) {
	f.Helper()
	var output bytes.Buffer
	if _, err := f.try(f.Context(), s, shell.Command{Script: script, Output: &output}); err != nil {
		fmt.Fprint(&output, "error: ", err)
	}
	for _, part := range parts {
		if !strings.Contains(output.String(), part) {
			f.Errorf("want %q in %q", part, output.String())
		}
	}
}

// sleeper starts a command that does not end, and returns the id of one of its processes.
func (f *fleet) sleeper(ctx context.Context, s *config.Server) (pid int, ended <-chan error) {
	in, out := io.Pipe()
	result := make(chan error, 1)
	go func() {
		exit, err := f.try(ctx, s, shell.Command{Script: "sleep 100 & echo $!; wait", Output: out})
		if err == nil && !exit.Stopped {
			err = fmt.Errorf("it ended with %+v", exit)
		}
		out.CloseWithError(err)
		result <- err
	}()
	_, err := fmt.Fscanln(in, &pid)
	f.must(err)
	return pid, result
}

func (f *fleet) waitForEnd(pid int) {
	wait.Until(f.TB, "the process ends", func() bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) })
}

func logins(d *sshdtest.Server) int { return strings.Count(d.Log(), "Accepted publickey") }

func TestRunsShareOneConnection(t *testing.T) {
	f := newFleet(t)
	d := f.node(sshdtest.Options{}, sshdtest.Node{})
	s := f.server(d, d.Login())
	var runs sync.WaitGroup
	for i := range 6 {
		runs.Go(func() {
			f.want(s, fmt.Sprintf(`printf '%d\377\0'; id -un >&2`, i), strconv.Itoa(i)+"\xff\x00"+d.User())
		})
	}
	runs.Wait()

	var output bytes.Buffer
	exit, err := f.try(t.Context(), s, shell.Command{Script: "head -c 5000000 /dev/zero; exit 7", Output: &output})
	if err != nil || exit.Code != 7 || output.Len() != 5000000 {
		t.Errorf("got %d bytes, %+v, %v", output.Len(), exit, err)
	}
	if exit, err := f.try(t.Context(), s, shell.Command{Script: "sleep 100", Timeout: time.Millisecond}); err != nil || !exit.TimedOut {
		t.Errorf("a time limit gave %+v, %v", exit, err)
	}
	ctx, stop := context.WithCancel(t.Context())
	pid, ended := f.sleeper(ctx, s)
	stop()
	f.must(<-ended)
	f.waitForEnd(pid)

	status := f.Check(t.Context(), f.cfg, []*config.Server{s})[0]
	if status.Err != nil || status.Facts.User != d.User() || !strings.HasPrefix(status.Facts.Confinement, "sandboxed") || logins(d) != 1 {
		t.Errorf("got %+v after %d logins", status, logins(d))
	}
}

func TestANodeKeepsItsOwnRules(t *testing.T) {
	f := newFleet(t)
	d := f.node(sshdtest.Options{}, sshdtest.Node{File: `{sandbox: {read: ["~"]}, permissions: {deny: [uptime]}}`})
	f.must(d.WriteFile("notes", "plain"))
	s := f.server(d, d.Login())
	f.want(s, "uptime", `error: refused: it matches the server's deny rule "uptime"`)
	if _, err := f.try(t.Context(), s, shell.Command{Script: "true", Mode: shell.Unconfined}); !errors.Is(err, shell.ErrRefused) {
		t.Errorf("an unconfined call gave %v", err)
	}
	f.want(s, "cat "+d.Home()+"/notes", "plain")
	for _, file := range []string{d.AuthorizedKeys(), d.NodeFile(), d.Home() + "/.local/state/gateway-node/node.log"} {
		f.want(s, "cat "+file, "Permission denied")
		f.want(s, ": >>"+file, "Permission denied")
	}
	f.want(s, ": >>"+d.Home()+"/.bashrc", "Permission denied")
}

func TestWrongKeys(t *testing.T) {
	f := newFleet(t)
	d := sshdtest.Start(t, sshdtest.Options{})
	s := f.server(d, d.Login())
	f.want(s, "true", "refused the gateway's key", "gateway servers add")
	f.must(d.Authorize(f.key))
	f.want(s, "true", "no forced command")
	f.must(d.ChangeHostKey())
	shown := f.server(d, d.Login()).HostKey
	f.want(s, "true", "host key has changed", cryptossh.FingerprintSHA256(s.HostKey), cryptossh.FingerprintSHA256(shown), "host_key")
}

func TestWhatAnswersInANodesPlace(t *testing.T) {
	f := newFleet(t)
	d := f.node(sshdtest.Options{}, sshdtest.Node{})
	s := f.server(d, d.Login())
	for _, tt := range []struct{ forced, want string }{
		{"/nowhere/gateway node", "/nowhere/gateway"},
		{"echo gateway-node-protocol 0; cat", "upgrade the node"},
		{"echo gateway-node-protocol 99; cat", "upgrade the gateway"},
		{"yes", "no node answered"},
		{"echo gateway-node-protocol 1; yes", "the protocol was broken"},
		{"printf 'welcome\\nno newline'; echo warning >&2; exec " + d.NodeBinary() + " node --config " + d.NodeFile(), "ran\n"},
	} {
		f.must(d.WriteFile(".ssh/authorized_keys", `restrict,command="`+tt.forced+`" `+f.key+"\n"))
		f.want(s, "echo ran", tt.want)
	}
}

func TestAJumpHost(t *testing.T) {
	f := newFleet(t)
	inner := f.node(sshdtest.Options{Addresses: 3}, sshdtest.Node{})
	var behind []*config.Server
	for _, login := range inner.Logins() {
		behind = append(behind, f.server(inner, login))
	}
	outer := f.node(sshdtest.Options{}, sshdtest.Node{JumpTo: []string{behind[0].Address, behind[1].Address}})
	relay := outer.Relay(t)
	jump := f.server(outer, relay.Login())
	for _, s := range behind {
		s.Via = jump
	}
	f.want(behind[0], "pwd", inner.Home())
	f.want(behind[1], "pwd", inner.Home())
	if strings.Contains(outer.Log(), "Starting session") {
		t.Error("the jump host started a node")
	}
	if f.want(jump, "pwd", outer.Home()); logins(outer) != 1 {
		t.Errorf("the jump host had %d logins", logins(outer))
	}
	f.want(behind[2], "pwd", "permitopen")
	pid, ended := f.sleeper(t.Context(), behind[0])
	relay.Cut()
	if err := <-ended; !errors.Is(err, shell.ErrOutcomeUnknown) {
		t.Errorf("got %v", err)
	}
	f.waitForEnd(pid)
	f.want(behind[0], "pwd", inner.Home())
}

func TestACutConnection(t *testing.T) {
	f := newFleet(t)
	f.Pool = ssh.NewHastyPool(10*time.Second, time.Hour)
	d := f.node(sshdtest.Options{}, sshdtest.Node{})
	relay := d.Relay(t)
	s := f.server(d, relay.Login())
	pid, ended := f.sleeper(t.Context(), s)
	relay.Cut()
	if err := <-ended; !errors.Is(err, shell.ErrOutcomeUnknown) {
		t.Errorf("got %v", err)
	}
	f.waitForEnd(pid)
	f.want(s, "echo again", "again")
	relay.Cut() // between commands, it costs none
	f.want(s, "echo again", "again")
}

func TestAServerThatHangsCostsTheOthersNothing(t *testing.T) {
	f := newFleet(t)
	d := f.node(sshdtest.Options{}, sshdtest.Node{})
	relay := d.Relay(t)
	relay.Freeze()
	hung := f.server(d, relay.Login())
	ctx, giveUp := context.WithCancel(t.Context())
	first := make(chan error, 1)
	go func() { _, err := f.try(ctx, hung, shell.Command{}); first <- err }()
	f.want(f.server(d, d.Login()), "echo fine", "fine")
	giveUp()
	if err := <-first; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	relay.Thaw()
	f.want(hung, "echo late", "late")

	f.Close()
	f.Pool = ssh.NewHastyPool(200*time.Millisecond, time.Hour)
	relay.Freeze()
	f.want(hung, "true", "no answer within 200ms")
}

func TestUnusedConnectionsAreDropped(t *testing.T) {
	f := newFleet(t)
	d := f.node(sshdtest.Options{}, sshdtest.Node{})
	s := f.server(d, d.Login())
	closed := func(n int) {
		wait.Until(t, "the connection closes", func() bool { return strings.Count(d.Log(), "Closing connection") == n })
	}
	r, err := f.Connect(t.Context(), f.cfg, s, config.Sandbox{})
	f.must(err)
	f.Retire(f.cfg)
	_, err = r.Run(t.Context(), shell.Command{Script: "true"})
	f.must(errors.Join(err, r.Close()))
	closed(1)

	f.Pool = ssh.NewHastyPool(10*time.Second, time.Millisecond)
	f.want(s, "echo ran", "ran")
	closed(2)
}

// sshd does this past MaxStartups.
func TestAConnectionDroppedBeforeTheLoginIsTriedAgain(t *testing.T) {
	f := newFleet(t)
	d := f.node(sshdtest.Options{}, sshdtest.Node{})
	door, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	defer door.Close()
	go func() {
		for n := 0; ; n++ {
			client, err := door.Accept()
			if err != nil {
				return
			}
			if n < 2 {
				_, _ = io.WriteString(client, "Exceeded MaxStartups\r\n")
			} else if server, err := net.Dial("tcp", d.Address()); err == nil {
				go func() { _, _ = io.Copy(server, client); server.Close() }()
				_, _ = io.Copy(client, server)
			}
			client.Close()
		}
	}()
	f.want(f.server(d, d.User()+"@"+door.Addr().String()), "echo ran", "ran")
}

func TestOnlyTheDefaultKeyIsMade(t *testing.T) {
	f := newFleet(t)
	again, err := ssh.PublicKey(f.cfg)
	if info, _ := os.Stat(ssh.KeyFile(f.cfg)); err != nil || again != f.key || info.Mode().Perm() != 0o600 {
		t.Errorf("got %q, %v", again, err)
	}
	f.cfg.Gateway.SSHKey = t.TempDir() + "/named"
	if _, err := ssh.PublicKey(f.cfg); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a named key that is missing gave %v", err)
	}
}

func BenchmarkWarmRunOn50Servers(b *testing.B) {
	f := newFleet(b)
	d := f.node(sshdtest.Options{Addresses: 50}, sshdtest.Node{})
	var servers []*config.Server
	for _, login := range d.Logins() {
		servers = append(servers, f.server(d, login))
	}
	round := func() {
		var runs sync.WaitGroup
		for _, s := range servers {
			runs.Go(func() { f.want(s, "uname -s", "Linux") })
		}
		runs.Wait()
	}
	round()
	for b.Loop() {
		round()
	}
}
