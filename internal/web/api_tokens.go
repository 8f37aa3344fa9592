package web

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"time"

	"gateway/approval"
	"gateway/internal/store"
)

const (
	// tokenPrefix lets a scanner for secrets know a token, and spares the store a search for other guesses.
	tokenPrefix  = "gwt_"
	maxTokenName = 64
	// lookupTimeout is short, since metrics are most wanted when the database is stuck.
	lookupTimeout = 3 * time.Second
)

var scopeRoles = map[store.TokenScope]role{store.ScopeRead: readingToken, store.ScopeMetrics: metricsToken}

// scopedRole returns the role of a token that only reads, or nobody.
// While the database is unavailable, a metrics token that was good at its last use still is.
func (s *Server) scopedRole(ctx context.Context, given string) (role, error) {
	if !strings.HasPrefix(given, tokenPrefix) {
		return nobody, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	digest := store.Digest(given)
	token, err := s.Store.Read(ctx).Token(digest)
	_, scraped := s.scrapers.Load(digest)
	switch {
	case errors.Is(err, store.ErrNotFound):
		s.scrapers.Delete(digest)
		return nobody, nil
	case err != nil && scraped:
		return metricsToken, nil
	case err != nil:
		return nobody, errCannotCheck
	case token.Scope == store.ScopeMetrics:
		s.scrapers.Store(digest, struct{}{})
	}
	return scopeRoles[token.Scope], nil
}

type tokenBody struct {
	Name  string           `json:"name"`
	Scope store.TokenScope `json:"scope"`
}

// NewToken is a token with its secret, which is shown this once.
type NewToken struct {
	store.Token
	Secret string `json:"token"`
}

type tokenList struct {
	Tokens []store.Token `json:"tokens"`
}

func isTokenName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789"
	name = strings.ToLower(name)
	return name != "" && len(name) <= maxTokenName && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"-_.") == ""
}

func (a api) createToken(r *http.Request) (any, error) {
	body, err := decode[tokenBody](r)
	switch {
	case err != nil:
		return nil, err
	case !isTokenName(body.Name):
		return nil, failure(http.StatusBadRequest, "a token's name starts with a letter or digit, "+
			"and has up to %d letters, digits, dots, dashes and underscores; got %.80q", maxTokenName, body.Name)
	case scopeRoles[body.Scope] == 0:
		return nil, failure(http.StatusBadRequest, "the scope must be read or metrics; got %.50q", body.Scope)
	}
	secret := tokenPrefix + rand.Text()
	token := store.Token{Name: body.Name, Scope: body.Scope, Created: time.Now().Truncate(time.Millisecond), Digest: store.Digest(secret)}
	err = a.Store.Write(r.Context(), func(tx *store.Tx) error {
		if err := tx.AddToken(token); err != nil {
			return err
		}
		return recordToken(tx, "token_created", token)
	})
	if errors.Is(err, store.ErrDuplicate) {
		err = failure(http.StatusConflict, "there is a token named %s already; revoke it, or choose another name", body.Name)
	}
	return NewToken{token, secret}, err
}

func (a api) tokens(r *http.Request) (any, error) {
	tokens, err := a.Store.Read(r.Context()).Tokens()
	return tokenList{tokens}, err
}

func (a api) revokeToken(r *http.Request) (any, error) {
	var token store.Token
	err := a.Store.Write(r.Context(), func(tx *store.Tx) (err error) {
		if token, err = tx.RemoveToken(r.PathValue("name")); err != nil {
			return err
		}
		tx.After(func() { a.scrapers.Delete(token.Digest) })
		return recordToken(tx, "token_revoked", token)
	})
	if errors.Is(err, store.ErrNotFound) {
		err = failure(http.StatusNotFound, "there is no token named %.80q; `gateway tokens list` shows them", r.PathValue("name"))
	}
	return token, err
}

func recordToken(tx *store.Tx, kind string, t store.Token) error {
	return tx.Audit(store.AuditEntry{Kind: kind, Actor: string(approval.ViaControl)}, tokenBody{t.Name, t.Scope})
}
