package sshdtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestLoginIsUnprivilegedOnEveryAddressUntilCut(t *testing.T) {
	s := Start(t, Options{Addresses: 20})
	file := filepath.Join(t.TempDir(), "key")
	if err := s.Authorize(must(NewKey(file))); err != nil {
		t.Fatal(err)
	}
	hostKey, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(s.HostKey()))
	dial := func(login string) *ssh.Client {
		user, address, _ := strings.Cut(login, "@")
		key := ssh.PublicKeys(must(ssh.ParsePrivateKey(must(os.ReadFile(file)))))
		return must(ssh.Dial("tcp", address, &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{key}, HostKeyCallback: ssh.FixedHostKey(hostKey)}))
	}

	last := dial(s.Logins()[19])
	got := must(must(last.NewSession()).Output(`test "$(id -u)" != 0 && touch "$HOME/made" && echo "$(id -un) $HOME"`))
	if want := s.User() + " " + s.Home() + "\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if strings.Contains(string(must(os.ReadFile("/etc/passwd"))), s.Home()) {
		t.Error("the made-up account shows outside sshd")
	}

	relay := s.Relay(t)
	relayed := dial(relay.Login())
	relay.Freeze()
	relay.Cut()
	if relayed.Wait() == nil {
		t.Error("a cut connection ended well")
	}
	relay.Thaw()
	dial(relay.Login())
	s.Close()
	if last.Wait() == nil {
		t.Error("a closed server's connection ended well")
	}
}
