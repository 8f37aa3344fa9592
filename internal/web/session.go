package web

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"time"

	"gateway/approval"
	"gateway/internal/store"
)

const (
	sessionLife = 7 * 24 * time.Hour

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

// operatorHolder is the holder of the logins that were made with the control token.
var operatorHolder store.Holder

var errNotAdmitted = failure(http.StatusUnauthorized, "your login has ended, since you may no longer use this bot")

// digest binds a secret to the token, so that a new token ends every login.
func (s *Server) digest(purpose, secret string) string {
	mac := hmac.New(sha256.New, []byte(s.token().Reveal()))
	mac.Write([]byte(purpose + ":" + secret))
	return hex.EncodeToString(mac.Sum(nil))
}

// LoginLink returns an address that logs a browser in as the operator, once. It must not be logged.
func (s *Server) LoginLink(ctx context.Context) (string, error) {
	base := s.Daemon.ConsoleURL()
	if base == "" {
		return "", failure(http.StatusConflict, "the console is not served while gateway.control_plane is false")
	}
	code, now := rand.Text(), time.Now()
	return base + "/login?code=" + code, s.Store.Write(ctx, func(tx *store.Tx) error {
		return tx.AddLogin(s.digest(forLink, code), operatorHolder, now, now.Add(store.LinkLife))
	})
}

// cookieName holds the port, so that two listeners on one host keep their logins apart.
func cookieName(r *http.Request) string { return "gateway_session" + (&url.URL{Host: r.Host}).Port() }

// checkSession returns whoever is logged in.
func (g *gate) checkSession(r *http.Request) (caller, error) {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return caller{}, errNoToken
	}
	holder, err := g.Store.Read(r.Context()).Login(g.digest(forSession, cookie.Value), time.Now())
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case errors.Is(err, store.ErrNotFound):
		return caller{}, errNoToken
	case err != nil:
		return caller{}, errCannotCheck
	case !reads && !same(r.Header.Get(keyHeader), g.digest(forKey, cookie.Value)):
		return caller{}, failure(http.StatusUnauthorized, "the cookie alone can only read; log in again, or send the token")
	}
	return g.standing(r.Context(), holder)
}

// standing returns the holder of a login as they are now. If they are no longer admitted, it ends all their logins.
func (s *Server) standing(ctx context.Context, h store.Holder) (caller, error) {
	if h == operatorHolder {
		return theOperator(operatorLogin), nil
	}
	policy, who, err := s.Daemon.Identify(ctx, h.Channel, personOf(h))
	switch {
	case err != nil:
		return caller{}, errCannotCheck
	case who.Standing == approval.Admitted:
		return caller{role: person, who: who, policy: policy}, nil
	}
	err = s.Store.Write(ctx, func(tx *store.Tx) error {
		now := time.Now()
		logins, err := tx.Logins(now)
		if err != nil || len(logins[h]) == 0 {
			return err
		}
		for _, digest := range logins[h] {
			if _, err := tx.TakeLogin(digest, now); err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
		return recordLogin(tx, "logout", h, loginRecord{Reason: "no longer admitted"})
	})
	if err != nil {
		return caller{}, errCannotCheck
	}
	return caller{}, errNotAdmitted
}

// ReviewLogins ends the logins of those who are no longer admitted, so that to admit them again does not
// bring one back. Each use of a login is checked too, which covers whatever fails here.
func (s *Server) ReviewLogins(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	logins, _ := s.Store.Read(ctx).Logins(time.Now())
	for holder := range logins {
		_, _ = s.standing(ctx, holder)
	}
}

func personOf(h store.Holder) approval.Person {
	if h == operatorHolder {
		return approval.Person{Via: approval.ViaControl}
	}
	return approval.Person{Via: approval.ViaConsole, ID: h.User, Name: h.Name, Chat: h.Chat, Direct: true}
}

// loginRecord is the detail of an audit entry about a login.
type loginRecord struct {
	User   string `json:"user,omitempty"`
	Name   string `json:"name,omitempty"`
	With   string `json:"with,omitempty"` // "link" or "token"
	From   string `json:"from,omitempty"` // the address that connected, which may be a proxy's
	Reason string `json:"reason,omitempty"`
}

func recordLogin(tx *store.Tx, kind string, h store.Holder, detail loginRecord) error {
	detail.User, detail.Name = h.User, h.Name
	return tx.Audit(store.AuditEntry{Kind: kind, Channel: h.Channel, Actor: personOf(h).Actor()}, detail)
}
