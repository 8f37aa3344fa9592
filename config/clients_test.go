package config

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestPostgresVariablesCompleteTheDatabaseURL(t *testing.T) {
	for address, want := range map[string][]any{
		"postgres://": {"file-host", "file-user", "p@ss w+rd&9", "file-db", true},
		"postgres://own:Own-9-pass@db/shop?sslmode=require": {"db", "own", "Own-9-pass", "shop", false},
		"postgres://db?user=own&database=shop":              {"db", "own", "p@ss w+rd&9", "shop", true},
	} {
		isolate(t)
		write(t, EnvFileName, "PGHOST=file-host\nPGUSER=file-user\nPGPASSWORD='p@ss w+rd&9'\nPGDATABASE=file-db\nPGSSLMODE=disable")
		c, err := pgconn.ParseConfig(loadText(t, "gateway: {database_url: '"+address+"'}").Gateway.DatabaseURL.Reveal())
		must(t, err)
		equal(t, []any{c.Host, c.User, c.Password, c.Database, c.TLSConfig == nil}, want)
	}
}
