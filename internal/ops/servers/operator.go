package servers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"

	"gateway/config"
)

// operator runs the ssh program of the person at the keyboard, with their config, keys and known hosts.
type operator struct {
	stderr io.Writer
	// Under sudo that person is not root, whose ssh knows none of their servers.
	sudoer     *user.User
	credential *syscall.Credential
}

func findOperator(stderr io.Writer) (*operator, error) {
	if _, err := exec.LookPath("ssh"); err != nil {
		return nil, errors.New("there is no ssh program to log in with; install openssh-client")
	}
	o, id := &operator{stderr: stderr}, os.Getenv("SUDO_UID")
	if os.Geteuid() != 0 || id == "" || id == "0" {
		return o, nil
	}
	var err error
	if o.sudoer, err = user.LookupId(id); err != nil {
		// A static binary sees no account from a directory service, but ssh does.
		o.sudoer = &user.User{Uid: id, Gid: os.Getenv("SUDO_GID"), Username: os.Getenv("SUDO_USER"), HomeDir: os.Getenv("SUDO_HOME")}
	}
	groups, _ := o.sudoer.GroupIds() // ssh seldom needs more than the first
	var ids []uint32
	for _, text := range append([]string{o.sudoer.Uid, o.sudoer.Gid}, groups...) {
		n, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("cannot tell who ran sudo: %w; unset SUDO_UID to use root's own ssh", err)
		}
		ids = append(ids, uint32(n))
	}
	o.credential = &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}
	return o, nil
}

func (o *operator) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "ssh", args...)
	cmd.Stderr, cmd.Env = o.stderr, os.Environ()
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // so that it restores the terminal
	if u := o.sudoer; u != nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: o.credential}
		cmd.Env = append(cmd.Env, "HOME="+u.HomeDir, "USER="+u.Username, "LOGNAME="+u.Username)
	}
	return cmd
}

// advice says what to try when a login fails.
func (o *operator) advice(d destination) string {
	advice := "see that `ssh " + strings.Join(d.args, " ") + "` gives you a shell"
	if o.sudoer != nil && os.Getenv("SSH_AUTH_SOCK") == "" {
		advice += ", and if your key is in an agent, use `sudo --preserve-env=SSH_AUTH_SOCK`"
	}
	return advice
}

// destination is a login as the operator's ssh understands it.
type destination struct {
	args              []string // that name it to ssh
	user, address     string   // once the operator's aliases are resolved
	proxied           bool     // the operator's config has its own way there
	knownHostsCommand string
}

// resolve asks ssh what USER@HOST[:PORT] comes to. With no port, the operator's config may give one.
func (o *operator) resolve(ctx context.Context, login string) (d destination, err error) {
	name, address, ok := config.ParseLogin(login)
	if !ok {
		return d, errors.New("the login must be USER@HOST or USER@HOST:PORT, such as deploy@web-1.example.com")
	}
	host, port, _ := net.SplitHostPort(address)
	d.args = []string{"-l", name, host}
	if _, _, err := net.SplitHostPort(login[strings.LastIndex(login, "@")+1:]); err == nil {
		d.args = append([]string{"-p", port}, d.args...)
	}
	out, err := o.command(ctx, append([]string{"-G", "-T"}, d.args...)...).Output()
	if err != nil {
		return d, fmt.Errorf("ssh cannot read its config: %w; mend what it names above", err)
	}
	settings := map[string]string{}
	for line := range bytes.Lines(out) {
		key, value, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
		if value != "none" {
			settings[key] = value
		}
	}
	d.proxied, d.knownHostsCommand = settings["proxyjump"]+settings["proxycommand"] != "", settings["knownhostscommand"]
	if d.user, d.address, ok = config.ParseLogin(name + "@" + net.JoinHostPort(settings["hostname"], settings["port"])); !ok {
		return d, fmt.Errorf("your ssh config turns %s into %q, which the gateway cannot dial; give the real address", host, settings["hostname"])
	}
	return d, nil
}

// loginFor returns the login under which the operator's ssh knows a server of the config.
// If they have an alias of the server's name, that may carry their key.
func (o *operator) loginFor(ctx context.Context, s *config.Server) string {
	alias := s.User + "@" + s.Name
	if d, err := o.resolve(ctx, alias); err == nil && d.address == s.Address {
		return alias
	}
	return s.User + "@" + s.Address
}

// find resolves a login, and has ssh jump to it as the gateway will, unless the operator has a way of their own.
func (o *operator) find(ctx context.Context, login string, via *config.Server) (destination, error) {
	d, err := o.resolve(ctx, login)
	if err != nil || d.proxied || via == nil {
		return d, err
	}
	hops := o.loginFor(ctx, via)
	for hop := via.Via; hop != nil; hop = hop.Via {
		hops = o.loginFor(ctx, hop) + "," + hops
	}
	d.args = append([]string{"-J", hops}, d.args...)
	return d, nil
}

// loginOf writes a server's `ssh` key, with no port if that is the usual one.
func loginOf(s *config.Server) string { return s.User + "@" + strings.TrimSuffix(s.Address, ":22") }
