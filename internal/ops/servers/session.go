package servers

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	xssh "golang.org/x/crypto/ssh"

	"gateway/shell"
)

// stepLoop is the only text that the login shell sees, and reads alike in sh, csh and fish. It runs each script
// that arrives after its length, and then prints a mark. A failure ends it, so that data is never taken for a script.
const stepLoop = `exec sh -c 'while echo && echo %s && read -r n; do sh -ec "$(dd bs=1 count=$n 2>/dev/null)" || exit; done'`

// noteHostKey is a KnownHostsCommand, which ssh calls with the key that it is about to verify. It goes on to the
// operator's own command, if they have one.
const noteHostKey = `/bin/sh -c '[ "$1" = HOSTNAME ] && echo "$2 $3" >"$GATEWAY_HOST_KEY"; shift 3; exec "$@"' sh %I %t %K `

// maxAnswer bounds all that a server may print in a session.
const maxAnswer = 32 << 20

// session is one login with the operator's ssh. All steps share it, so it costs one password or touch.
type session struct {
	hostKey xssh.PublicKey // the one that ssh saw and accepted

	ssh  *exec.Cmd
	stop context.CancelFunc
	in   io.WriteCloser
	out  *bufio.Reader
	mark string
}

func (o *operator) logIn(ctx context.Context, d destination) (*session, error) {
	noted, err := os.CreateTemp("", "gateway-host-key-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(noted.Name())
	defer noted.Close()
	if o.credential != nil {
		if err := noted.Chown(int(o.credential.Uid), int(o.credential.Gid)); err != nil {
			return nil, err
		}
	}

	s := &session{mark: rand.Text()}
	ctx, s.stop = context.WithCancel(ctx)
	args := []string{"-T", "-a", "-x"}
	for _, option := range []string{
		"ClearAllForwardings=yes", "RemoteCommand=none",
		"ControlPath=none", "NoHostAuthenticationForLocalhost=no", // with either, ssh would look at no host key
		"KnownHostsCommand=" + noteHostKey + d.knownHostsCommand,
	} {
		args = append(args, "-o", option)
	}
	s.ssh = o.command(ctx, append(append(args, d.args...), fmt.Sprintf(stepLoop, s.mark))...)
	s.ssh.Env = append(s.ssh.Env, "GATEWAY_HOST_KEY="+noted.Name())
	if err := s.start(); err != nil {
		s.close()
		return nil, fmt.Errorf("could not log in with ssh, which must be OpenSSH 8.5 or later: %w; %s", err, o.advice(d))
	}
	if s.hostKey, err = readHostKey(noted); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) start() (err error) {
	if s.in, err = s.ssh.StdinPipe(); err != nil {
		return err
	}
	out, err := s.ssh.StdoutPipe()
	if err != nil {
		return err
	}
	s.out, s.ssh.WaitDelay = bufio.NewReader(io.LimitReader(out, maxAnswer)), time.Second
	if err := s.ssh.Start(); err != nil {
		return err
	}
	_, err = s.answer() // whatever the login shell's start-up files print
	return err
}

func readHostKey(noted io.Reader) (xssh.PublicKey, error) {
	text, _ := io.ReadAll(noted) // what cannot be read does not parse
	key, _, _, _, err := xssh.ParseAuthorizedKey(text)
	if err != nil {
		return nil, errors.New("ssh logged in without looking up a host key; set VerifyHostKeyDNS to ask for this host")
	}
	if certificate, ok := key.(*xssh.Certificate); ok {
		return certificate.Key, nil
	}
	return key, nil
}

// run runs a script under `sh -e` with args as $1 and on, and returns its output. The script must read all of data.
func (s *session) run(script string, data io.Reader, args ...string) (string, error) {
	// In braces, a script that arrives in part does not run at all.
	script = fmt.Sprintf("{\nset -- %s\n%s\n}", shell.Quote(args...), script)
	_, err := fmt.Fprintf(s.in, "%d\n%s", len(script), script)
	if err == nil && data != nil {
		_, err = io.Copy(s.in, data)
	}
	if err != nil {
		return "", cmp.Or(s.close(), err)
	}
	return s.answer()
}

func (s *session) answer() (string, error) {
	var text strings.Builder
	for {
		line, err := s.out.ReadString('\n')
		if err != nil {
			return "", cmp.Or(s.close(), errors.New("the session ended early"))
		}
		if line == s.mark+"\n" {
			return strings.TrimSuffix(text.String(), "\n"), nil
		}
		text.WriteString(line)
	}
}

// close logs out, and returns how ssh ended. It may be called twice.
func (s *session) close() error {
	defer s.stop()
	if s.ssh.Process == nil || s.ssh.ProcessState != nil {
		return nil
	}
	s.in.Close()
	defer time.AfterFunc(5*time.Second, s.stop).Stop()
	return s.ssh.Wait()
}
