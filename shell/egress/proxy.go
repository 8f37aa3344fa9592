package egress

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
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// ProxyName is the name under which this binary is to call [ServeProxy].
	ProxyName = "/gateway-proxy"
	// ProxyPort is where the proxy listens.
	ProxyPort = "3128"
	// Greeting is the line that the proxy prints once it listens.
	Greeting = "up"
)

// ServeProxy makes this process a proxy to the hosts in its arguments, until
// standard input ends. It does not return.
func ServeProxy() {
	fmt.Fprintln(os.Stderr, serveProxy(os.Args[1:]))
	os.Exit(1)
}

func serveProxy(entries []string) error {
	listener, err := net.Listen("tcp", ":"+ProxyPort)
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

var errNotAllowed = errors.New("is not allowed by sandbox.hosts")

type (
	lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dialFunc   func(ctx context.Context, network, address string) (net.Conn, error)
)

// proxy forwards plain HTTP and CONNECT to the hosts of an allowlist.
type proxy struct {
	allowed []Rule
	lookup  lookupFunc
	dial    dialFunc
	plain   httputil.ReverseProxy
}

func newProxy(entries []string, lookup lookupFunc, dial dialFunc) *proxy {
	p := &proxy{allowed: ParseRules(entries), lookup: lookup, dial: dial}
	p.plain = httputil.ReverseProxy{
		Rewrite:      func(*httputil.ProxyRequest) {},
		Transport:    &http.Transport{DialContext: p.connect, DisableCompression: true, IdleConnTimeout: time.Minute},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { refuse(w, err) },
	}
	return p
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if errors.Is(err, errNotAllowed) {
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
	to, ok := ParseRule(address)
	if !ok || to.Port == 0 {
		return nil, fmt.Errorf("%q %w", address, errNotAllowed)
	}
	addrs, err := p.permitted(ctx, to)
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
	return nil, cmp.Or(err, fmt.Errorf("%s %w", address, errNotAllowed))
}

// permitted returns the addresses of to that may be dialled.
func (p *proxy) permitted(ctx context.Context, to Rule) ([]netip.Addr, error) {
	listed := func(match func(Rule) bool) bool {
		return slices.ContainsFunc(p.allowed, func(h Rule) bool { return (h.Port == 0 || h.Port == to.Port) && match(h) })
	}
	inRange := func(addr netip.Addr) bool {
		return listed(func(h Rule) bool { return h.Range.Contains(addr) })
	}
	if to.Name == "" {
		return slices.DeleteFunc([]netip.Addr{to.Range.Addr()}, func(a netip.Addr) bool { return !inRange(a) }), nil
	}
	exact := listed(func(h Rule) bool { return h.Name == to.Name })
	wild := listed(func(h Rule) bool {
		suffix, ok := strings.CutPrefix(h.Name, "*")
		return ok && strings.HasSuffix(to.Name, suffix)
	})
	if !exact && !wild {
		return nil, nil // and it is not looked up, since a query carries data too
	}
	addrs, err := p.lookup(ctx, "ip", to.Name)
	// Whoever controls a name picks its address. So no name leads to loopback or
	// a metadata service, and only one listed in full leads to a private network.
	return slices.DeleteFunc(addrs, func(addr netip.Addr) bool {
		addr = addr.Unmap()
		return !inRange(addr) && (!addr.IsGlobalUnicast() || !exact && isPrivate(addr))
	}), err
}

func isPrivate(addr netip.Addr) bool {
	return addr.IsPrivate() || netip.MustParsePrefix("100.64.0.0/10").Contains(addr)
}
