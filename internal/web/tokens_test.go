package web

import (
	"errors"
	"path/filepath"
	"testing"

	"gateway/internal/store"
)

func TestOnlyAKnownMetricsTokenOutlastsTheDatabase(t *testing.T) {
	db, err := store.OpenFile(t.Context(), filepath.Join(t.TempDir(), "gateway.db"))
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{Store: db}
	scopes := map[string]store.TokenScope{"seen": store.ScopeMetrics, "unseen": store.ScopeMetrics, "reader": store.ScopeRead}
	for name, scope := range scopes {
		err := s.Store.Write(t.Context(), func(tx *store.Tx) error {
			return tx.AddToken(store.Token{Name: name, Scope: scope, Digest: store.Digest(tokenPrefix + name)})
		})
		if err != nil {
			t.Fatal(err)
		}
		if name == "unseen" {
			continue
		}
		if got, err := s.scopedRole(t.Context(), tokenPrefix+name); got != scopeRoles[scope] {
			t.Fatalf("%s has the role %d (%v)", name, got, err)
		}
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]role{"seen": metricsToken, "unseen": nobody, "reader": nobody} {
		if got, err := s.scopedRole(t.Context(), tokenPrefix+name); got != want || errors.Is(err, errCannotCheck) != (want == nobody) {
			t.Errorf("%s has the role %d (%v), want %d", name, got, err, want)
		}
	}
}
