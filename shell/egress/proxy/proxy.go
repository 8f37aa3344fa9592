// Package proxy is the way out for a container that has no other. It holds HTTP and CONNECT to an [egress.Policy].
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"os"
	"strconv"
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

// Serve makes this process a proxy to the hosts in its arguments, until
// standard input ends. It does not return.
func Serve() {
	fmt.Fprintln(os.Stderr, serveProxy(os.Args[1:]))
	os.Exit(1)
}

func serveProxy(entries []string) error {
	listener, err := net.Listen("tcp", ":"+Port)
	if err != nil {
		return err
	}
	dialer := net.Dialer{Timeout: 15 * time.Second}
	server := http.Server{
		Handler:           newProxy(entries, net.DefaultResolver.LookupNetIP, dialer.DialContext),
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       time.Minute,
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // any end of it is the signal
		server.Close()
	}()
	fmt.Println(Greeting)
	return server.Serve(listener)
}

type (
	lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dialFunc   func(ctx context.Context, network, address string) (net.Conn, error)
)

// proxy forwards plain HTTP and CONNECT to the hosts of an allowlist.
type proxy struct {
	policy egress.Policy
	lookup lookupFunc
	dial   dialFunc
	plain  httputil.ReverseProxy
}

func newProxy(entries []string, lookup lookupFunc, dial dialFunc) *proxy {
	p := &proxy{policy: egress.Policy{Mode: egress.ModeAsk, Listed: egress.ParseRules(entries)}, lookup: lookup, dial: dial}
	p.plain = httputil.ReverseProxy{
		Rewrite:      func(*httputil.ProxyRequest) {},
		Transport:    &http.Transport{DialContext: p.connect, DisableCompression: true, IdleConnTimeout: time.Minute},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { refuse(w, err) },
	}
	return p
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if errors.Is(err, egress.ErrRefused) {
		status = http.StatusForbidden
	}
	http.Error(w, "gateway: "+err.Error(), status)
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		p.plain.ServeHTTP(w, r)
		return
	}
	// A client may close its sending side early, which would end the request's context.
	far, err := p.connect(context.WithoutCancel(r.Context()), "tcp", r.Host)
	if err != nil {
		refuse(w, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		refuse(w, err)
		return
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
}

// connect dials address if the allowlist has it. It dials the very addresses that it checked.
func (p *proxy) connect(ctx context.Context, _, address string) (net.Conn, error) {
	to, ok := egress.ParseDestination(address)
	if !ok || to.Port == 0 {
		return nil, fmt.Errorf("%q %w", address, egress.ErrRefused)
	}
	addrs, err := p.policy.Admit(ctx, to, func(ctx context.Context, name string) ([]netip.Addr, error) {
		return p.lookup(ctx, "ip", name)
	}, nil)
	if err != nil {
		return nil, err
	}
	for _, addr := range addrs {
		conn, dialErr := p.dial(ctx, "tcp", net.JoinHostPort(addr.String(), strconv.Itoa(int(to.Port))))
		if dialErr == nil {
			return conn, nil
		}
		err = dialErr
	}
	return nil, cmp.Or(err, fmt.Errorf("%s %w", address, egress.ErrRefused))
}
