package store

import (
	"bytes"
	"database/sql"
	"strings"
	"testing"
)

func TestFilesOfTheFirstFormatOpenWhole(t *testing.T) {
	t.Parallel()
	for name, newPlace := range kinds {
		t.Run(name, func(t *testing.T) {
			p := newPlace(t)
			driver, source, types := "sqlite", p.file, strings.NewReplacer("{{id}}", "INTEGER PRIMARY KEY AUTOINCREMENT", "{{bytes}}", "BLOB")
			if p.url != "" {
				driver, source, types = "pgx", p.url, strings.NewReplacer("{{id}}", "BIGSERIAL PRIMARY KEY", "{{bytes}}", "BYTEA")
			}
			db, long := got(sql.Open(driver, source)), noise(2*partSize+1)
			got(db.Exec(types.Replace(string(got(migrationFiles.ReadFile("migrations/0001_schema.sql"))) + `
				CREATE TABLE ` + versionTable + ` (id {{id}}, version_id BIGINT, is_applied BOOLEAN, tstamp TIMESTAMP DEFAULT CURRENT_TIMESTAMP);
				INSERT INTO ` + versionTable + ` (version_id, is_applied) VALUES (0, TRUE), (1, TRUE);
				INSERT INTO outbox (channel, chat, turn_id, request_id, created_at, body) VALUES ('c', 'x', 0, '', 0, 'text')`)))
			got(db.Exec(`INSERT INTO outbox (channel, chat, turn_id, request_id, created_at, body, data) VALUES ('c', 'x', 0, '', 0, 'file', $1)`, long))
			got(db.Exec(`INSERT INTO console_messages (created_at, body, data) VALUES (0, '', $1)`, []byte{0, 255}))
			must(t, db.Close())

			f := p.open(t)
			same(t, "the message", got(f.NextDelivery("c", "x")).Body, "text")
			same(t, "the console's file", f.contentOf(got(f.ConsoleFile(1))), []byte{0, 255})
			if upload := got(f.oldestIn(Queue{"c", true}, "x")); !bytes.Equal(f.contentOf(upload.File), long) {
				t.Error("the upload has changed")
			}
		})
	}
}
