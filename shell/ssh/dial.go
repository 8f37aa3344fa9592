package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/crypto/ssh"

	"gateway/config"
	"gateway/shell/ssh/wire"
)

const (
	// maxStartups stays below the 10 logins in progress at which sshd, by default, starts to drop new ones.
	maxStartups = 8
	// maxTurn is how long one login may keep others waiting. Servers made from one image may share a host key,
	// and those that are down must not hold up the rest.
	maxTurn = time.Second
	// A connection that sshd drops before the login is tried again, after about firstPause and then twice as long.
	maxTries   = 6
	firstPause = 100 * time.Millisecond

	confirmKey = "if you know why, copy the line in the server's /etc/ssh/ssh_host_ed25519_key.pub to its host_key"
)

var errDropped = errors.New("the server closed the connection before the login; " +
	"check that sshd listens on that port, and its log for MaxStartups or a penalty")

func (p *Pool) hop(ctx context.Context, cfg *config.Config, s *config.Server) (*hop, func(), error) {
	return p.hops.hold(ctx, routeKey(cfg, s), func(ctx context.Context) (*hop, error) { return p.dial(ctx, cfg, s) })
}

// dial connects to s and logs in.
func (p *Pool) dial(ctx context.Context, cfg *config.Config, s *config.Server) (*hop, error) {
	key, err := readKey(KeyFile(cfg))
	if err != nil {
		return nil, err
	}
	for again := false; ; again = true {
		var jump *hop
		release := func() {}
		if s.Via != nil {
			if jump, release, err = p.hop(ctx, cfg, s.Via); err != nil {
				return nil, fmt.Errorf("its jump host %s: %w", s.Via.Name, err)
			}
		}
		h, err := p.logIn(ctx, s, key, jump)
		if err == nil {
			h.release = release
			go func() { h.drop(h.client.Wait()) }()
			return h, nil
		}
		release()
		if again || !errors.Is(err, errNotPermitted) {
			return nil, err
		}
		// sshd reads permitopen at login, so it takes a new login to reach a server that has been added since.
		p.hops.retire(func(e *entry[*hop]) bool { return e.conn == jump })
	}
}

// logIn goes through jump, unless that is nil.
func (p *Pool) logIn(ctx context.Context, s *config.Server, key ssh.Signer, jump *hop) (*hop, error) {
	done, err := p.admit(ctx, s)
	if err != nil {
		return nil, err
	}
	defer done()
	start := time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, p.timing.connect,
		fmt.Errorf("no answer within %v; check that the server is up, and that no firewall is in the way", p.timing.connect))
	defer cancel()
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = firstPause, 2
	var failure error
	h, _ := backoff.Retry(ctx, func() (h *hop, _ error) { // failure says more than the end of ctx would
		h, failure = shakeHands(ctx, s, key, jump)
		if failure != nil && ctx.Err() != nil {
			failure = context.Cause(ctx)
		}
		if errors.Is(failure, errDropped) {
			return nil, failure
		}
		return h, nil
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(maxTries))
	if failure != nil {
		return nil, failure
	}
	h.timing, h.took = p.timing, time.Since(start)
	return h, nil
}

// admit waits for a turn to log in. One sshd may answer at many addresses, so it is known by its host key.
func (p *Pool) admit(ctx context.Context, s *config.Server) (done func(), err error) {
	stored, _ := p.startups.LoadOrStore(string(s.HostKey.Marshal()), make(chan struct{}, maxStartups))
	turns := stored.(chan struct{})
	select {
	case turns <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	leave := sync.OnceFunc(func() { <-turns })
	overdue := time.AfterFunc(maxTurn, leave)
	return func() {
		overdue.Stop()
		leave()
	}, nil
}

func shakeHands(ctx context.Context, s *config.Server, key ssh.Signer, jump *hop) (*hop, error) {
	conn, err := connect(ctx, s.Address, jump)
	if err != nil {
		return nil, err
	}
	h := &hop{socket: &socket{Conn: conn}}
	inTime := context.AfterFunc(ctx, func() { conn.Close() })
	c, channels, requests, err := ssh.NewClientConn(h.socket, s.Address, &ssh.ClientConfig{
		User: s.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyAlgorithms: algorithmsOf(s.HostKey), HostKeyCallback: pinned(s.HostKey),
	})
	if !inTime() && err == nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, explainHandshake(err, s)
	}
	h.client = ssh.NewClient(c, channels, requests) // which refuses all that the server asks for
	return h, nil
}

func connect(ctx context.Context, address string, jump *hop) (net.Conn, error) {
	if jump != nil {
		return jump.tunnel(ctx, address)
	}
	conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", address) // pings do that work
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return nil, fmt.Errorf("cannot look up its name: %s; check its `ssh` in the config", lookup.Err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot connect: %w; check that the server is up, and its address and port", withoutAddress(err))
	}
	return conn, nil
}

func withoutAddress(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}

// algorithmsOf makes the server show the pinned key, and not another one that it also has.
func algorithmsOf(key ssh.PublicKey) []string {
	if key.Type() == ssh.KeyAlgoRSA {
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	}
	return []string{key.Type()}
}

type changedKeyError struct{ pinned, shown ssh.PublicKey }

func (e changedKeyError) Error() string {
	return fmt.Sprintf("its host key has changed: the config has %s, and the server showed %s. It may be another machine; %s",
		ssh.FingerprintSHA256(e.pinned), ssh.FingerprintSHA256(e.shown), confirmKey)
}

func pinned(want ssh.PublicKey) ssh.HostKeyCallback {
	return func(_ string, _ net.Addr, shown ssh.PublicKey) error {
		if !bytes.Equal(shown.Marshal(), want.Marshal()) {
			return changedKeyError{want, shown}
		}
		return nil
	}
}

func explainHandshake(err error, s *config.Server) error {
	if changed, ok := errors.AsType[changedKeyError](err); ok {
		return changed
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok && mismatch.What == "host key" {
		return fmt.Errorf("its host key has changed: the config has %s, and the server has no %s key. It may be another machine; %s",
			ssh.FingerprintSHA256(s.HostKey), s.HostKey.Type(), confirmKey)
	}
	switch {
	case strings.Contains(err.Error(), "unable to authenticate"): // the library has no type for it
		return errors.New("the server refused the gateway's key; `gateway servers add` installs it, and sshd's log there says why")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.ErrClosedPipe),
		errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return errDropped
	}
	return fmt.Errorf("the SSH handshake failed: %s; check that sshd listens on that port", quoted(withoutAddress(err).Error()))
}

// quoted makes a server's own words fit for an error.
func quoted(text string) string { return strconv.Quote(wire.Line(text, 300)) }
