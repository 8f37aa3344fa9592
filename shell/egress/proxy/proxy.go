// Package proxy is the way out for a container that has no other. It holds HTTP and CONNECT to an [egress.Policy].
//
// Start at [Serve], which runs in a container of its own, and [Supervisor], which is the
// daemon's end of its standard input and output. Commands share the proxy, so each has a
// password in its proxy variables, by which the daemon knows its policy and whom to ask.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"os"
	"time"

	"gateway/shell/egress"
)

const (
	// Name is the name under which this binary is to call [Serve].
	Name = "/gateway-proxy"
	// Port is where the proxy listens.
	Port = "3128"
	// Greeting is the line that the proxy prints once it listens.
	Greeting = "up"
)

// Serve makes this process the proxy, until standard input ends. It does not return.
func Serve() {
	fmt.Fprintln(os.Stderr, serve())
	os.Exit(1)
}

func serve() error {
	listener, err := net.Listen("tcp", ":"+Port)
	if err != nil {
		return err
	}
	dialer := net.Dialer{Timeout: 15 * time.Second}
	lookup := func(ctx context.Context, name string) ([]netip.Addr, error) {
		return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	}
	p := &proxy{daemon: newLine(os.Stdout), lookup: lookup, dial: dialer.DialContext}
	server := http.Server{Handler: p, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: time.Minute}
	go func() {
		p.daemon.listen(os.Stdin)
		server.Close()
	}()
	fmt.Println(Greeting)
	return server.Serve(listener)
}

// proxy forwards plain HTTP and CONNECT to the hosts that the daemon's policy allows.
type proxy struct {
	daemon *line
	lookup egress.LookupFunc
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	credentials := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
	_, password, _ := credentials.BasicAuth()
	// A client may close its sending side early, which would end the request's context.
	connect := func(_ context.Context, _, address string) (net.Conn, error) {
		return p.connect(context.WithoutCancel(r.Context()), password, address)
	}
	fail := func(w http.ResponseWriter, _ *http.Request, err error) { refuse(w, err, password != "") }

	if r.Method != http.MethodConnect {
		// No connection is kept, since the next request may be another command's.
		transport := &http.Transport{DialContext: connect, DisableCompression: true, DisableKeepAlives: true}
		(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: transport, ErrorHandler: fail}).ServeHTTP(w, r)
		return
	}
	far, err := connect(r.Context(), "tcp", r.Host)
	if err == nil {
		defer far.Close()
		err = tunnel(w, far)
	}
	if err != nil {
		fail(w, r, err)
	}
}

func refuse(w http.ResponseWriter, err error, signed bool) {
	status := http.StatusBadGateway
	switch refused := errors.Is(err, egress.ErrRefused); {
	case refused && signed:
		status = http.StatusForbidden
	case refused: // some clients send their password only when they are asked for it
		status = http.StatusProxyAuthRequired
		w.Header().Set("Proxy-Authenticate", `Basic realm="gateway"`)
	}
	http.Error(w, "gateway: "+err.Error(), status)
}

func tunnel(w http.ResponseWriter, far net.Conn) error {
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer near.Close()
	fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(far, buffered) // either side's failure just ends the tunnel
		if half, ok := far.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}()
	_, _ = io.Copy(near, far)
	return nil
}

// connect dials address if the command with that password may reach it. It dials the very addresses that it checked.
func (p *proxy) connect(ctx context.Context, password, address string) (conn net.Conn, err error) {
	to, ok := egress.ParseDestination(address)
	if !ok || to.Port == 0 || len(password) > maxPassword {
		return nil, fmt.Errorf("%.300q %w", address, egress.ErrRefused)
	}
	policy := p.daemon.call(message{Password: password}).Policy
	addrs, err := policy.Admit(ctx, to, p.lookup, func(_ context.Context, q egress.Question) bool {
		return p.daemon.call(message{Password: password, Question: &q}).Allowed
	})
	// The daemon is told before the client is, so that a command cannot end ahead of its record.
	if errors.Is(err, egress.ErrRefused) {
		p.daemon.call(message{Password: password, Refused: to.String()})
	} else if err == nil {
		p.daemon.call(message{Password: password, Reached: to.String()})
	}
	for _, addr := range addrs {
		if conn, err = p.dial(ctx, "tcp", netip.AddrPortFrom(addr, to.Port).String()); err == nil {
			break
		}
	}
	return conn, err
}
