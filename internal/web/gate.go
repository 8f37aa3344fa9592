package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"gateway/config/secret"

	"go.uber.org/zap"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// gate decides who gets in at one site.
type gate struct {
	*Server
	site Site
}

var (
	errNoToken    = failure(http.StatusUnauthorized, "this needs the control token: send it as `Authorization: Bearer TOKEN`, or log in")
	errWrongToken = failure(http.StatusForbidden, "the token is wrong")
	// errCannotCheck keeps the database's own words from those who are not yet known.
	errCannotCheck = failure(http.StatusServiceUnavailable, "the login cannot be checked, since the database is unavailable")
)

// screen refuses what no route may see, and sets the headers that every answer has.
func (g *gate) screen(next http.HandlerFunc) http.HandlerFunc {
	origins := http.NewCrossOriginProtection()
	return func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		switch {
		case !g.answersTo(r):
			writeError(w, failure(http.StatusForbidden, "the Host header names another site; use this listener's IP address, or have the proxy send it"))
		case origins.Check(r) != nil:
			writeError(w, failure(http.StatusForbidden, "requests from other origins are refused"))
		case r.ContentLength > maxBody:
			writeError(w, errTooLarge)
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxBody)
			next(w, r)
		}
	}
}

// answersTo checks the Host header, against DNS rebinding. A listener that is open to the network
// cannot know all its names, so there health checks and callers with a token may use any. Logins may not.
func (g *gate) answersTo(r *http.Request) bool {
	name, path := hostName(r), r.URL.Path
	_, notAnAddress := netip.ParseAddr(name)
	_, hasToken := bearer(r)
	switch {
	case g.site.Kind == Socket, notAnAddress == nil, strings.EqualFold(name, "localhost"):
		return true
	case strings.EqualFold(name, g.site.Host), g.publicURL(r) != nil:
		return true
	case g.site.Kind == Hooks, r.Method == http.MethodPost && strings.HasPrefix(path, hooksPath):
		return true // no login opens a hook, so a page gains nothing there
	case g.site.Loopback:
		return false
	case hasToken && path != "/login", path == "/health", path == "/live", path == "/ready":
		return true
	}
	own, err := os.Hostname()
	return err == nil && strings.EqualFold(name, own)
}

// hostName returns the name that r was sent to, without a port or a final dot.
func hostName(r *http.Request) string {
	return strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
}

// publicURL returns gateway.public_url if r was sent to that name, and else nil.
func (g *gate) publicURL(r *http.Request) *url.URL {
	public, err := url.Parse(g.Daemon.Config().Gateway.PublicURL)
	if err != nil || public.Host == "" || !strings.EqualFold(hostName(r), public.Hostname()) {
		return nil
	}
	return public
}

// guard lets through the callers who have one of the allowed roles.
func (g *gate) guard(allowed role, next http.HandlerFunc) http.HandlerFunc {
	if allowed == anyone {
		return next
	}
	return func(w http.ResponseWriter, r *http.Request) {
		c, err := g.identify(r)
		browser := strings.Contains(r.Header.Get("Accept"), "text/html")
		switch {
		case err != nil:
			refusal := g.explain(r, err)
			if refusal.Status == http.StatusUnauthorized {
				w.Header().Set("WWW-Authenticate", "Bearer")
			}
			if !browser || askLogin(w, refusal, r.URL.RequestURI()) != nil {
				writeError(w, refusal)
			}
		case c.is(allowed):
			next(w, withCaller(r, c))
		case browser && c.is(people):
			pages{g}.show(func(*http.Request) (view, error) { return view{}, c.refusal(allowed) })(w, withCaller(r, c))
		default:
			writeError(w, c.refusal(allowed))
		}
	}
}

// identify says who made a request, by its token or else its login.
func (g *gate) identify(r *http.Request) (caller, error) {
	if token, ok := bearer(r); ok {
		return g.checkToken(r, token)
	}
	return g.checkSession(r)
}

func bearer(r *http.Request) (token string, ok bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(token), strings.EqualFold(scheme, "Bearer")
}

// token returns the control token in force.
func (s *Server) token() secret.Value {
	if configured := s.Daemon.Config().Gateway.AuthToken; !configured.Empty() {
		return configured
	}
	return s.LocalToken
}

// checkToken returns the holder of a token of any kind.
func (g *gate) checkToken(r *http.Request, given string) (c caller, err error) {
	if same(given, g.token().Reveal()) || g.site.Kind == Socket && same(given, g.LocalToken.Reveal()) {
		c = theOperator(controlToken)
	} else if c.role, err = g.scopedRole(r.Context(), given); err != nil {
		return caller{}, err
	}
	right := c.is(known)
	if g.site.Kind != Socket { // the socket counts no guesses, so that nobody can lock the operator out
		if wait := g.guesses.count(peer(r), right, time.Now()); wait > 0 {
			refusal := failure(http.StatusTooManyRequests, "too many wrong tokens came from this address")
			refusal.RetryAfter = int(wait.Seconds()) + 1
			return caller{}, refusal
		}
	}
	if !right {
		g.Log.Warn("a wrong control token was refused", zap.String("from", r.RemoteAddr))
		return caller{}, errWrongToken
	}
	return c, nil
}

// same compares secrets in constant time, which hides their lengths too. An empty one matches nothing.
func same(given, want string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(want))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && want != ""
}

// peer returns the caller's address, which is not valid on the socket.
func peer(r *http.Request) netip.Addr {
	from, _ := netip.ParseAddrPort(r.RemoteAddr)
	return from.Addr().Unmap()
}
