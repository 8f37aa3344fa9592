package servers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	xssh "golang.org/x/crypto/ssh"

	"gateway/channels"
	"gateway/config"
	"gateway/shell/ssh"
)

// Options are the arguments of `gateway servers add`, and what it needs from outside.
type Options struct {
	Name, Login string
	Via         string   // a server of the config; by default the one that Name has there
	Tags        []string // by default those that Name has in the config
	Binary      string   // by default the running program
	NodeFile    string   // a path on the server; by default the one that its line has

	Config *config.Config
	// Confirm asks whether to make the changes that have been shown.
	Confirm  func(context.Context) bool
	Out, Err io.Writer
}

// adding is one run of [Add], with what it has learnt so far.
type adding struct {
	Options
	server    config.Server
	known     *config.Server // what the config has under this name, if anything
	publicKey string
	binary    *binary
	operator  *operator
	session   *session
	account   account
	edits     []pendingEdit
}

// pendingEdit is a change to one server's authorized_keys.
type pendingEdit struct {
	server  string
	session *session
	edit    keyEdit
	planned keyChange
}

// Add makes a login on a server a node of this gateway, or upgrades it, and prints its lines for the config.
// It changes no server before [Options.Confirm] agrees, and a run that fails midway can be repeated.
func Add(ctx context.Context, o Options) (err error) {
	a := &adding{Options: o}
	defer a.close()
	if err := a.prepare(); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{a.lookAtServer, a.lookAtJumpHost, a.agree} {
		if err := step(ctx); err != nil {
			return fmt.Errorf("%s. Nothing was changed", channels.Visible(cmp.Or(ctx.Err(), err).Error()))
		}
	}
	if err := a.apply(); err != nil {
		return err
	}
	report := Check(ctx, a.Config, []*config.Server{&a.server})[0]
	if report.State != OK {
		return fmt.Errorf("%s is set up, but a confined command with the gateway's key failed: %s\nMend that, and run this again",
			a.Name, report.Error)
	}
	a.say("A confined command ran on %s: gateway %s, %s.", a.Name, report.Version, report.Limits())
	a.showConfig()
	return nil
}

// prepare checks all that needs no login.
func (a *adding) prepare() (err error) {
	if a.known = a.named(a.Name); a.known != nil {
		a.server = *a.known
	}
	if a.server.Name = a.Name; a.Tags != nil {
		a.server.Tags = a.Tags
	}
	if err := errors.Join(a.checkNames(), a.chooseJumpHost()); err != nil {
		return err
	}
	if a.NodeFile != "" && !path.IsAbs(a.NodeFile) {
		return errors.New("--node-config must be a full path on the server, such as /etc/gateway/web.yaml")
	}
	if a.operator, err = findOperator(a.Err); err != nil {
		return err
	}
	if a.binary, err = openBinary(a.Binary); err != nil {
		return err
	}
	a.publicKey, err = ssh.PublicKey(a.Config)
	return err
}

func (a *adding) named(name string) *config.Server {
	if i := slices.IndexFunc(a.Config.Servers, func(s *config.Server) bool { return s.Name == name }); i >= 0 {
		return a.Config.Servers[i]
	}
	return nil
}

// checkNames refuses what the config would refuse afterwards.
func (a *adding) checkNames() error {
	for _, name := range append([]string{a.Name}, a.Tags...) {
		if !config.IsServerName(name) {
			return fmt.Errorf("%q cannot be a name or a tag, which is %s", name, config.ServerNameRule)
		}
	}
	for _, other := range a.Config.Servers {
		if other != a.known && (other.Answers(a.Name) || slices.Contains(a.Tags, other.Name)) {
			return fmt.Errorf("one word cannot be both a server's name and another's tag, and %s is in the config; choose another", other.Name)
		}
	}
	return nil
}

func (a *adding) chooseJumpHost() error {
	if a.Via == "" {
		return nil
	}
	if a.server.Via = a.named(a.Via); a.server.Via == nil {
		return fmt.Errorf("--via names %q, which is not a server in the config; add that one first, and put its lines there", a.Via)
	}
	for hop := a.server.Via; hop != nil; hop = hop.Via {
		if hop == a.known {
			return fmt.Errorf("the way to %s would lead through itself; give --via another server", a.Name)
		}
	}
	return nil
}

func (a *adding) lookAtServer(ctx context.Context) error {
	d, err := a.operator.find(ctx, a.Login, a.server.Via)
	if err != nil {
		return err
	}
	if a.session, err = a.logIn(ctx, d); err != nil {
		return err
	}
	a.server.User, a.server.Address, a.server.HostKey = d.user, d.address, a.session.hostKey
	if d.proxied && a.server.Via == nil {
		a.say("Your ssh goes there through a proxy, but the gateway will dial %s itself unless you give --via.", d.address)
	}
	if a.account, err = a.session.survey(a.NodeFile); err != nil {
		return err
	}
	if err := a.binary.suits(a.account.system); err != nil {
		return fmt.Errorf("%s: %w", a.Name, err)
	}
	if a.NodeFile != "" && !a.account.readable {
		return fmt.Errorf("%s cannot read %s on %s; write the node's file there first", d.user, a.NodeFile, a.Name)
	}
	return a.plan(a.Name, a.session, runNode(a.account.binary(), a.NodeFile))
}

func (a *adding) lookAtJumpHost(ctx context.Context) error {
	jump := a.server.Via
	if jump == nil {
		return nil
	}
	d, err := a.operator.find(ctx, a.operator.loginFor(ctx, jump), jump.Via)
	if err != nil {
		return err
	}
	s, err := a.logIn(ctx, d)
	if err != nil {
		return err
	}
	if err := a.plan(jump.Name, s, allowJump(a.server.Address)); err != nil {
		return err
	}
	if s.hostKey.Type() == jump.HostKey.Type() && !sameKey(s.hostKey, jump.HostKey) {
		return fmt.Errorf("%s showed the host key %s, which is not the one in the config; find out why",
			jump.Name, xssh.FingerprintSHA256(s.hostKey))
	}
	return nil
}

func sameKey(a, b xssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func (a *adding) logIn(ctx context.Context, d destination) (*session, error) {
	whose := "your"
	if a.operator.sudoer != nil {
		whose = a.operator.sudoer.Username + "'s"
	}
	a.say("Logging in to %s@%s with %s ssh.", d.user, strings.TrimSuffix(d.address, ":22"), whose)
	return a.operator.logIn(ctx, d)
}

// plan works out an edit without making it, and takes charge of closing s.
func (a *adding) plan(server string, s *session, edit keyEdit) error {
	planned, _, err := s.planKeys(a.publicKey, edit)
	a.edits = append(a.edits, pendingEdit{server, s, edit, planned})
	if err != nil {
		return fmt.Errorf("%s: %w", server, err)
	}
	return nil
}

func (a *adding) installs() bool { return a.account.digest != a.binary.digest }

func (a *adding) agree(ctx context.Context) error {
	a.showPlan()
	if !a.Confirm(ctx) {
		return errors.New("stopped")
	}
	return nil
}

// apply installs the binary first, so that the key never names one that is not there.
func (a *adding) apply() error {
	if a.installs() {
		if err := a.session.install(a.binary, a.account.binary()); err != nil {
			return fmt.Errorf("%s: %w", a.Name, err)
		}
	}
	for _, e := range a.edits {
		if err := e.session.changeKeys(a.publicKey, e.edit); err != nil {
			return fmt.Errorf("%s: %w", e.server, err)
		}
	}
	return nil
}

func (a *adding) close() {
	for _, e := range a.edits {
		_ = e.session.close() // each step has reported its own failure
	}
	if a.session != nil {
		_ = a.session.close()
	}
	if a.binary != nil {
		a.binary.Close()
	}
}
