package mailsim

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const dovecotConfig = `
base_dir = {dir}/run
state_dir = {dir}/state
log_path = {dir}/log
protocols = imap
ssl = no
disable_plaintext_auth = no
auth_failure_delay = 0
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:{dir}/mail
mail_fsync = never
mailbox_idle_check_interval = 1s
passdb {
  driver = passwd-file
  args = {dir}/passwd
}
userdb {
  driver = static
  args = uid={user} gid={group} home={dir}/mail
}
service anvil {
  chroot =
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service imap-login {
  chroot =
  inet_listener imap {
    port = 0
  }
  inet_listener imaps {
    port = 0
  }
  unix_listener {dir}/imap {
    mode = 0600
  }
}
`

func (s *Server) maildir() string { return filepath.Join(s.dir, "mail") }

func (s *Server) setPassword(to string) {
	s.must(os.WriteFile(filepath.Join(s.dir, "passwd"), []byte(Bot+":{PLAIN}"+to+"\n"), 0o644))
}

// startDovecot has it listen on a Unix socket in a scratch directory, and on nothing else.
func (s *Server) startDovecot() {
	s.t.Helper()
	binary, _ := exec.LookPath("dovecot")
	binary = cmp.Or(binary, "/usr/sbin/dovecot")
	if _, err := os.Stat(binary); err != nil && os.Getenv("CI") != "true" {
		s.t.Skip("this test needs dovecot-imapd")
	}
	account, err := user.Current()
	if os.Getuid() == 0 { // Dovecot will not read mail as root
		account, err = user.Lookup("nobody")
	}
	s.must(err)
	group, err := user.LookupGroupId(account.Gid)
	s.must(err)

	s.dir, err = os.MkdirTemp("/tmp", "mailsim") // a test's own directory is private, and too long for a socket's path
	s.must(err)
	s.t.Cleanup(func() { _ = os.RemoveAll(s.dir) })
	s.must(os.Chmod(s.dir, 0o755))
	for _, name := range []string{"", "new", "cur", "tmp"} {
		s.must(os.Mkdir(filepath.Join(s.maildir(), name), 0o700))
	}
	s.must(exec.Command("chown", "-R", account.Uid+":"+account.Gid, s.maildir()).Run())
	s.setPassword(password)
	path := filepath.Join(s.dir, "dovecot.conf")
	s.must(os.WriteFile(path, []byte(strings.NewReplacer("{dir}", s.dir, "{user}", account.Username, "{group}", group.Name).Replace(dovecotConfig)), 0o644))

	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	s.must(err)
	defer log.Close()
	dovecot := exec.Command(binary, "-F", "-c", path)
	dovecot.Stderr, dovecot.SysProcAttr = log, &syscall.SysProcAttr{Setpgid: true}
	s.must(dovecot.Start())
	s.t.Cleanup(func() {
		_ = syscall.Kill(-dovecot.Process.Pid, syscall.SIGKILL) // asked nicely, it takes a second
		_ = dovecot.Wait()
		if text, _ := os.ReadFile(log.Name()); s.t.Failed() {
			s.t.Logf("Dovecot's log:\n%s", text)
		}
	})
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		conn, err := s.dialDovecot()
		if err == nil {
			_ = conn.Close()
			return
		} else if time.Now().After(deadline) {
			s.must(fmt.Errorf("dovecot did not start: %w", err))
		}
	}
}

func (s *Server) dialDovecot() (net.Conn, error) {
	return net.Dial("unix", filepath.Join(s.dir, "imap"))
}

// relayIMAP puts Dovecot behind a port that obeys SetDown.
func (s *Server) relayIMAP() int {
	l := s.Listen()
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			go s.relay(client)
		}
	}()
	return port(l)
}

func (s *Server) relay(client net.Conn) {
	defer client.Close()
	dovecot, err := s.dialDovecot()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(dovecot, client)
		_ = dovecot.Close()
	}()
	listening := false
	for buffer := make([]byte, 32<<10); ; {
		n, err := dovecot.Read(buffer)
		if err != nil {
			return
		}
		if !listening && bytes.Contains(buffer[:n], []byte("+ idling")) {
			listening = true
			s.RecordConnection()
		}
		s.Update(func() {}) // a flag may have changed
		_, _ = client.Write(buffer[:n])
	}
}
