package web

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"time"

	"gateway/internal/store"
)

const (
	sessionLife = 7 * 24 * time.Hour
	// LinkLife is how long a login link waits to be used.
	LinkLife = 15 * time.Minute

	// keyHeader carries the half of a session that the page keeps in its own
	// storage. Browsers send a cookie to every port of a host, a command's
	// test server included, so the cookie alone must not be able to approve.
	keyHeader = "X-Console-Key"
)

// What a secret is for. A digest made for one purpose is no use for another.
const (
	forLink    = "link"
	forSession = "session"
	forKey     = "key"
)

// digest binds a secret to the token, so that a new token ends every login.
func (s *Server) digest(purpose, secret string) string {
	mac := hmac.New(sha256.New, []byte(s.token().Reveal()))
	mac.Write([]byte(purpose + ":" + secret))
	return hex.EncodeToString(mac.Sum(nil))
}

// issue returns a new secret. The store holds only its digest.
func (s *Server) issue(ctx context.Context, purpose string, life time.Duration) (string, error) {
	secret, now := rand.Text(), time.Now()
	digest := s.digest(purpose, secret)
	return secret, s.Store.Write(ctx, func(tx *store.Tx) error { return tx.AddLogin(digest, now, now.Add(life)) })
}

// spend ends a secret. It fails with [store.ErrNotFound] unless that was live.
func (s *Server) spend(ctx context.Context, purpose, secret string) error {
	digest := s.digest(purpose, secret)
	return s.Store.Write(ctx, func(tx *store.Tx) error { return tx.TakeLogin(digest, time.Now()) })
}

// LoginLink returns an address that logs a browser in, once. It must not be logged.
func (s *Server) LoginLink(ctx context.Context) (string, error) {
	base := s.Daemon.ConsoleURL()
	if base == "" {
		return "", failure(http.StatusConflict, "the console is not served while gateway.control_plane is false")
	}
	code, err := s.issue(ctx, forLink, LinkLife)
	return base + "/login?code=" + code, err
}

// cookieName holds the port, so that two listeners on one host keep their logins apart.
func cookieName(r *http.Request) string { return "gateway_session" + (&url.URL{Host: r.Host}).Port() }

func (g *gate) checkSession(r *http.Request) error {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return errNoToken
	}
	live, err := g.Store.Read(r.Context()).HasLogin(g.digest(forSession, cookie.Value), time.Now())
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case err != nil:
		return errCannotCheck
	case !live:
		return errNoToken
	case !reads && !same(r.Header.Get(keyHeader), g.digest(forKey, cookie.Value)):
		return failure(http.StatusUnauthorized, "the cookie alone can only read; log in again, or send the token")
	}
	return nil
}
