package ssh

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.uber.org/zap"
	"golang.org/x/crypto/ssh"

	"gateway/config"
	"gateway/shell/ssh/wire"
)

const (
	// unforced is what the gateway asks sshd to print. The key's forced command runs in its place,
	// so seeing it means that the key would also get a shell.
	unforced = "gateway-key-has-no-forced-command"
	// maxComplaint is how much is kept of what the node, or the shell that starts it, writes to stderr.
	maxComplaint = 1 << 10
)

// startNode starts the server's node, and waits for its hello.
func (p *Pool) startNode(ctx context.Context, cfg *config.Config, s *config.Server) (*link, error) {
	h, release, err := p.hop(ctx, cfg, s)
	if err != nil {
		return nil, err
	}
	limit := max(p.timing.connect-h.took, p.timing.connect/2)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errors.New("the gateway logged in, but no node answered in time; "+
		"check the server's load, and that the user's shell start-up files wait for nothing"))
	defer cancel()

	type started struct {
		channel ssh.Channel
		frames  *bufio.Reader
		err     error
	}
	result := make(chan started)
	go func() { // the library's calls take no context, and end with the connection at the latest
		channel, frames, err := greet(ctx, h.client)
		select {
		case result <- started{channel, frames, err}:
		case <-ctx.Done():
			if err == nil {
				channel.Close()
			}
		}
	}()
	var node started
	select {
	case node = <-result:
	case <-ctx.Done():
		node.err = context.Cause(ctx)
	}
	if node.err != nil {
		release()
		return nil, node.err
	}
	p.log.Debug("connected to a server", zap.String("server", s.Name))
	return newLink(node.frames, node.channel, p.timing, func(why error) {
		if !errors.Is(why, errClosed) {
			p.log.Warn("lost the connection to a server", zap.String("server", s.Name), zap.Error(why))
		}
		release()
		go node.channel.Close() // for a hop that others still hold; it may block while that hangs
	}), nil
}

// greet opens a session, in which sshd runs the key's forced command, and reads up to the end of the hello.
func greet(ctx context.Context, client *ssh.Client) (ssh.Channel, *bufio.Reader, error) {
	channel, requests, err := client.OpenChannel("session", nil)
	if err != nil {
		return nil, nil, fmt.Errorf("the server opened no session: %s; see sshd's log there", quoted(withoutAddress(err).Error()))
	}
	go ssh.DiscardRequests(requests)
	complaint := make(chan string, 1)
	go func() {
		start, _ := io.ReadAll(io.LimitReader(channel.Stderr(), maxComplaint))
		complaint <- string(start)
		_, _ = io.Copy(io.Discard, channel.Stderr()) // left unread, it would use up the window that frames need
	}()
	inTime := context.AfterFunc(ctx, func() { channel.Close() })
	defer inTime()

	frames := bufio.NewReader(channel)
	if ok, _ := channel.SendRequest("exec", true, ssh.Marshal(struct{ Command string }{"echo " + unforced})); !ok {
		channel.Close()
		return nil, nil, errors.New("the server started no command for the gateway's key; see sshd's log there")
	}
	noise, err := wire.ReadHello(frames)
	if err == nil {
		return channel, frames, nil
	}
	channel.Close()
	if errors.Is(err, wire.ErrNoHello) {
		err = explainNoHello(noise, <-complaint)
	}
	return nil, nil, err
}

func explainNoHello(stdout, stderr string) error {
	const remedy = "`gateway servers add` installs the node and its key"
	switch said := strings.TrimSpace(stderr + "\n" + stdout); {
	case strings.Contains(stdout, unforced):
		return errors.New("the gateway's key has no forced command there, so it would get a shell; " +
			"remove its line from authorized_keys, and " + remedy)
	case said != "":
		return fmt.Errorf("%w, and the server said %s; %s", wire.ErrNoHello, quoted(said), remedy)
	}
	return fmt.Errorf("%w; the user needs a login shell, and %s", wire.ErrNoHello, remedy)
}
