// Package sshdtest runs the real sshd on loopback, for tests and benchmarks.
//
// Start at [Start], or at [New] outside a test. Each [Server] has its own host
// key, login home and authorized_keys in a scratch folder, so several stand for
// several machines. This package listens, and hands each connection to
// `sshd -i` as inetd would: a server is ready at once, on any number of addresses.
//
// The login is never root. Under root it is an account that exists only in a
// private mount namespace; otherwise it is the current user, with a scratch $HOME.
package sshdtest

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

const program = "/usr/sbin/sshd"

// ErrMissing reports that sshd cannot be run here.
var ErrMissing = errors.New("there is no sshd to test with")

// Options are a server's settings. The zero value is one address, and sshd's defaults.
type Options struct {
	Addresses int    // how many loopback addresses to listen on, all with one port
	Shell     string // the login shell, by default /bin/sh; only root can choose it
	Config    string // lines of sshd_config, which win over this package's
}

// Server is one machine's sshd.
type Server struct {
	dir     string
	hostKey string
	account *account
	doors   []*door
}

// Start returns a server that ends with the test. A failed test shows its log.
func Start(t testing.TB, o Options) *Server {
	t.Helper()
	s, err := New(o)
	if errors.Is(err, ErrMissing) && os.Getenv("CI") != "true" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("log of sshd at %s:\n%s", s.Address(), s.Log())
		}
		s.Close()
	})
	return s
}

// New is [Start] for a server that outlives a test. The caller closes it.
func New(o Options) (*Server, error) {
	if _, err := os.Stat(program); err != nil {
		return nil, fmt.Errorf("%w; install Debian's openssh-server", ErrMissing)
	}
	dir, err := os.MkdirTemp("/tmp", "sshdtest-") // a test's own folder is closed to other users
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir}
	if err = s.create(o); err == nil {
		err = s.listen(max(o.Addresses, 1))
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

const sshdConfig = `
HostKey {dir}/host_key
AuthorizedKeysFile {dir}/home/.ssh/authorized_keys
SetEnv HOME={dir}/home
Subsystem sftp internal-sftp
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
PrintLastLog no
StrictModes no
UsePAM no
LogLevel VERBOSE
`

func (s *Server) create(o Options) (err error) {
	if s.account, err = newAccount(s.dir, s.Home(), o.Shell); err != nil {
		return err
	}
	config := o.Config + strings.ReplaceAll(sshdConfig, "{dir}", s.dir)
	return errors.Join(
		os.Chmod(s.dir, 0o755),
		os.WriteFile(s.path("sshd_config"), []byte(config), 0o644),
		os.Mkdir(s.Home(), 0o755),
		s.account.own(s.Home()),
		s.ChangeHostKey(),
	)
}

func (s *Server) listen(addresses int) error {
	port := "0"
	for i := range addresses {
		d, err := openDoor(fmt.Sprintf("127.0.%d.%d:%s", i/250, 1+i%250, port), s.serve)
		if err != nil {
			return err
		}
		s.doors = append(s.doors, d)
		_, port, _ = net.SplitHostPort(d.address())
	}
	return nil
}

// serve returns when the connection's sshd has ended.
func (s *Server) serve(conn *net.TCPConn) {
	log, err := os.OpenFile(s.path("log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return
	}
	defer log.Close()
	socket, err := conn.File()
	if err != nil {
		fmt.Fprintln(log, err)
		return
	}
	sshd := exec.Command(program, "-i", "-e", "-f", s.path("sshd_config"))
	sshd.Stdin, sshd.Stdout, sshd.Stderr, sshd.Env, sshd.Dir = socket, socket, log, []string{}, "/"
	err = s.account.start(sshd)
	socket.Close()
	if err != nil {
		fmt.Fprintln(log, err)
		return
	}
	_ = sshd.Wait() // it exits with 255 whenever a client just goes
}

// Close ends every connection, stops listening and removes the server's files. It may be called twice.
func (s *Server) Close() {
	for _, d := range s.doors {
		d.close()
	}
	if s.account != nil {
		s.account.close()
	}
	_ = os.RemoveAll(s.dir)
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

// User is the login's name.
func (s *Server) User() string { return s.account.name }

// Home is the login's $HOME.
func (s *Server) Home() string { return s.path("home") }

// Address is the first host:port that the server listens on.
func (s *Server) Address() string { return s.doors[0].address() }

// Login is USER@HOST:PORT, as a server's `ssh` key takes it.
func (s *Server) Login() string { return s.User() + "@" + s.Address() }

// Logins returns a login for each of [Options.Addresses].
func (s *Server) Logins() (logins []string) {
	for _, d := range s.doors {
		logins = append(logins, s.User()+"@"+d.address())
	}
	return logins
}

// HostKey is "ssh-ed25519 AAAA…", as a server's `host_key` takes it.
func (s *Server) HostKey() string { return s.hostKey }

// ChangeHostKey gives the server a new host key, from the next connection on.
func (s *Server) ChangeHostKey() (err error) {
	if s.hostKey, err = NewKey(s.path("host_key")); err != nil {
		return err
	}
	return s.account.own(s.path("host_key"))
}

// Log returns all that sshd has printed. It has "Accepted publickey" once for each login.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.path("log"))
	return string(log)
}

// NewKey writes a new private key to file, and returns its public half as "ssh-ed25519 AAAA…".
func NewKey(file string) (string, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return "", err
	}
	public, err := ssh.NewPublicKey(private.Public())
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public))), os.WriteFile(file, pem.EncodeToMemory(block), 0o600)
}
