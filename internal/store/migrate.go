package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"strings"

	"github.com/pressly/goose/v3"
)

// The files are numbered from 1, with no gaps. A released one is never edited.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrationCode runs, in order, after the file of its number, in the same transaction.
var migrationCode = map[int][]func(context.Context, *sql.Tx) error{2: {upgradeRequests, upgradeFiles}}

// versionTable is not goose's usual one, which another program in the same database may have.
const versionTable = "gateway_format"

// migrate brings the schema up to date, given the dialect's types for a
// generated primary key and for bytes.
func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, idType, bytesType string) error {
	files, err := migrationFiles.ReadDir("migrations")
	if err != nil {
		return err
	}
	var steps []*goose.Migration
	for i, file := range files {
		up := func(ctx context.Context, tx *sql.Tx) error {
			text, err := migrationFiles.ReadFile("migrations/" + file.Name())
			if err != nil {
				return err
			}
			_, err = tx.ExecContext(ctx, strings.NewReplacer("{{id}}", idType, "{{bytes}}", bytesType).Replace(string(text)))
			for _, rest := range migrationCode[i+1] {
				if err == nil {
					err = rest(ctx, tx)
				}
			}
			return err
		}
		steps = append(steps, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: up}, nil))
	}
	provider, err := goose.NewProvider(dialect, db, nil, goose.WithGoMigrations(steps...), goose.WithTableName(versionTable))
	if err != nil {
		return err
	}
	have, want, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case have > want:
		return errNewer(have, want)
	case have < want:
		_, err = provider.Up(ctx)
	}
	return err
}

func errNewer(have, want int64) error {
	return fmt.Errorf("the store has format %d, from a newer gateway; this one reads up to %d. Upgrade gateway, or restore an older backup", have, want)
}
