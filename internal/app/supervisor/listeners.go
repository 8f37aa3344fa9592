package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/internal/app/generation"
	"gateway/internal/ops/servers"
	"gateway/internal/web"
)

// listeners are the daemon's sockets.
type listeners struct {
	s       *supervisor
	web     *web.Server
	socket  *listener
	control *listener // nil without a control plane
	serving sync.WaitGroup

	mu     sync.Mutex
	extra  map[endpoint]*listener // those that a reload may change: approval pages, and hooks
	closed bool
}

type endpoint struct {
	host string
	port int
	kind web.SiteKind
}

func (e endpoint) String() string { return net.JoinHostPort(e.host, strconv.Itoa(e.port)) }

// listener is a socket that is bound, and perhaps not yet served.
type listener struct {
	net.Listener
	site web.Site
	stop context.CancelFunc // nil until it is served
}

func (l *listener) close() {
	if l.stop != nil {
		l.stop()
	} else {
		l.Close()
	}
}

// url returns where a browser on this machine reaches a TCP listener.
func (l *listener) url() string {
	bound := l.Addr().(*net.TCPAddr)
	at := endpoint{host: bound.IP.String(), port: bound.Port}
	if bound.IP.IsUnspecified() {
		at.host = "127.0.0.1"
	}
	return "http://" + at.String()
}

func bind(at endpoint, keys string) (*listener, error) {
	network := "tcp"
	if ip, err := netip.ParseAddr(at.host); err == nil && ip.Is4() {
		network = "tcp4" // or 0.0.0.0 would open IPv6 too
	}
	l, err := net.Listen(network, at.String())
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w; free that address, or change %s", at, cmp.Or(errors.Unwrap(err), err), keys)
	}
	return &listener{Listener: l, site: web.Site{Kind: at.kind, Host: at.host, Loopback: l.Addr().(*net.TCPAddr).IP.IsLoopback()}}, nil
}

// listen binds the sockets. It runs before any config is in force, so s.Config is the one to use.
func listen(s *supervisor) (*listeners, error) {
	g := s.Config.Gateway
	token, err := web.EnsureToken(g.StateDir)
	if err != nil {
		return nil, fmt.Errorf("cannot keep the control token in the state folder: %w", err)
	}
	s.Mask.Add(token)
	socket, err := web.ListenSocket(g.StateDir)
	if err != nil {
		return nil, fmt.Errorf("cannot listen in the state folder: %w", err)
	}
	l := &listeners{s: s, socket: &listener{Listener: socket, site: web.Site{Kind: web.Socket}}, extra: map[endpoint]*listener{}}
	l.web = &web.Server{
		Daemon: controls{s}, Store: s.core.Store, Broker: s.core.Broker, Outbox: s.core.Outbox, Events: s.core.Inbox,
		Servers: servers.NewWatch(s.core.Places.Servers), Mask: s.Mask, Log: s.Log, Started: time.Now(), LocalToken: token,
	}
	s.core.Inbox.ConsoleURL = l.consoleURL
	if g.ControlPlane {
		l.control, err = bind(endpoint{g.BindHost, g.Port, web.Control}, "gateway.bind_host or gateway.port")
	}
	if err == nil {
		err = l.prepare(s.Config)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// loopback reports whether only this machine can reach the control listener.
func (l *listeners) loopback(ctx context.Context) bool {
	if l.control == nil {
		return generation.IsLoopback(ctx, nil, l.s.Config.Gateway.BindHost)
	}
	return l.control.site.Loopback
}

// pageEndpoints returns where cfg wants approval pages.
func pageEndpoints(cfg *config.Config) []endpoint {
	var wanted []endpoint
	for _, ch := range cfg.Channels {
		if a := ch.Approval; a.Mode == config.ModeHTTP {
			wanted = append(wanted, endpoint{a.HTTPHost, a.HTTPPort, web.ApprovalPages})
		}
	}
	return wanted
}

// reloadableEndpoints returns all that a reload may add or take away.
func reloadableEndpoints(cfg *config.Config) []endpoint {
	wanted := pageEndpoints(cfg)
	if at := cfg.Gateway.HookListener; at != nil {
		wanted = append(wanted, endpoint{at.Host, at.Port, web.Hooks})
	}
	return wanted
}

// prepare binds what a reloaded config adds, and may fail.
func (l *listeners) prepare(cfg *config.Config) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, at := range reloadableEndpoints(cfg) {
		if l.extra[at] != nil || l.closed {
			continue
		}
		keys := "approval_http_host or approval_http_port"
		if at.kind == web.Hooks {
			keys = "gateway.hook_address"
		}
		bound, err := bind(at, keys)
		if errors.Is(err, syscall.EADDRINUSE) && l.serves(at.port) {
			err = fmt.Errorf("cannot listen on %s while the gateway has that port on another address; restart it for this change", at)
		}
		if err != nil {
			l.closeExtra(func(_ endpoint, page *listener) bool { return page.stop == nil })
			return err
		}
		l.extra[at] = bound
	}
	return nil
}

// serves reports whether the config in force has approval pages or hooks on a port.
func (l *listeners) serves(port int) bool {
	for at, one := range l.extra {
		if at.port == port && one.stop != nil {
			return true
		}
	}
	return false
}

// follow serves what cfg asks for, and closes the rest.
func (l *listeners) follow(cfg *config.Config) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	wanted := reloadableEndpoints(cfg)
	l.closeExtra(func(at endpoint, _ *listener) bool { return !slices.Contains(wanted, at) })
	l.start(l.socket)
	if l.start(l.control) {
		l.s.Log.Info("console and control API are listening; `gateway console` prints a login link",
			zap.Stringer("address", l.control.Addr()), zap.String("url", l.control.url()))
	}
	for _, page := range l.extra {
		what := "approval pages"
		if page.site.Kind == web.Hooks {
			what = "hooks"
		}
		if l.start(page) {
			l.s.Log.Info(what+" are listening", zap.Stringer("address", page.Addr()), zap.String("url", page.url()))
		}
	}
}

// start serves a listener. It reports false if that is nil, or served already.
func (l *listeners) start(one *listener) bool {
	if one == nil || one.stop != nil {
		return false
	}
	ctx, stop := context.WithCancel(context.Background())
	one.stop = stop
	l.serving.Go(func() { l.web.Serve(ctx, one.Listener, one.site) })
	return true
}

func (l *listeners) closeExtra(unwanted func(endpoint, *listener) bool) {
	for at, page := range l.extra {
		if unwanted(at, page) {
			page.close()
			delete(l.extra, at)
		}
	}
}

// consoleURL returns the control listener's address, else that of any approval pages, else "".
func (l *listeners) consoleURL() string {
	if l.control != nil {
		return l.control.url()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, at := range pageEndpoints(l.s.config()) {
		if page := l.extra[at]; page != nil {
			return page.url()
		}
	}
	return ""
}

// serve shows the console's login link, and closes every socket once ctx ends.
func (l *listeners) serve(ctx context.Context) {
	defer l.close()
	if l.s.ShowConsole != nil && l.control != nil {
		if link, err := l.web.LoginLink(ctx); err != nil {
			l.s.Log.Warn("no login link could be made", zap.Error(err))
		} else {
			l.s.ShowConsole(link)
		}
	}
	<-ctx.Done()
}

func (l *listeners) close() {
	l.mu.Lock()
	l.closed = true
	l.closeExtra(func(endpoint, *listener) bool { return true })
	l.socket.close()
	if l.control != nil {
		l.control.close()
	}
	l.mu.Unlock()
	l.serving.Wait()
}
