package upgrade_test

import (
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/telegramsim"
)

// released is a site with a copy of the released data, and a daemon that has yet to start.
type released struct {
	*rig.Rig
	outside
	file  string   // the copy, in format 1
	audit []string // the hashes of its audit entries
}

// outside is what the chat and the browser had when the data was made.
type outside struct {
	Made      time.Time
	Workspace string
	Login     login
	Cards     map[string]sim.Post
}

// copyOf copies a file of testdata, and makes it look as if this site had just written it.
func copyOf(t *testing.T, name string) *released {
	t.Helper()
	chat := telegramsim.New()
	r := &released{Rig: rig.New(t, chat)}
	r.file = filepath.Join(r.Dir, name)
	data, err := os.ReadFile(filepath.Join("testdata", name))
	r.Must(err)
	r.Must(os.WriteFile(r.file, data, 0o600))
	data, err = os.ReadFile("testdata/outside.json")
	r.Must(err)
	r.Must(json.Unmarshal(data, &r.outside))

	// The stand-in gets the cards back, and skips the ids of the updates and messages that the store knows.
	for _, card := range r.Cards {
		chat.Record(card)
	}
	for range 100 {
		chat.Push("poll", struct{}{})
		chat.Thread(chat.Group(0))
	}

	r.edit(func(db *sql.DB) {
		r.moveToNow(db)
		r.moveToWorkspace(db)
		r.audit = r.column(db, `SELECT hash FROM audit ORDER BY seq`)
	})
	return r
}

func (r *released) edit(change func(*sql.DB)) {
	db, err := sql.Open("sqlite", r.file)
	r.Must(err)
	change(db)
	r.Must(db.Close())
}

func (r *released) exec(db *sql.DB, query string, args ...any) {
	r.T.Helper()
	_, err := db.Exec(query, args...)
	r.Must(err)
}

func (r *released) column(db *sql.DB, query string) (values []string) {
	r.T.Helper()
	for _, row := range r.rows(db, query) {
		values = append(values, fmt.Sprint(row[0]))
	}
	return values
}

func (r *released) rows(db *sql.DB, query string) (all [][]any) {
	r.T.Helper()
	rows, err := db.Query(query)
	r.Must(err)
	defer rows.Close()
	columns, err := rows.Columns()
	r.Must(err)
	for rows.Next() {
		row, cells := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			cells[i] = &row[i]
		}
		r.Must(rows.Scan(cells...))
		all = append(all, row)
	}
	r.Must(rows.Err())
	return all
}

// moveToNow keeps deadlines in the future. The audit log stays as it is, since its times are hashed.
func (r *released) moveToNow(db *sql.DB) {
	age := time.Since(r.Made)
	for table, columns := range map[string][]string{
		"conversations": {"active_at"}, "inbox": {"received_at"}, "requests": {"created_at", "deadline"},
		"outbox": {"created_at"}, "grants": {"expires_at"}, "console_messages": {"created_at"},
	} {
		for _, column := range columns {
			r.exec(db, fmt.Sprintf(`UPDATE %s SET %[2]s = %[2]s + $1`, table, column), age.Milliseconds())
		}
	}
	for table, keys := range map[string][]string{"requests": {"$.created", "$.deadline"}, "grants": {"$.created", "$.expires"}} {
		for _, key := range keys {
			r.exec(db, `UPDATE `+table+` SET body = json_set(body, $1, strftime('%Y-%m-%dT%H:%M:%fZ', body ->> $1, $2))`,
				key, fmt.Sprintf("%+f seconds", age.Seconds()))
		}
	}
	tomorrow := time.Now().UTC().Add(24 * time.Hour)
	r.exec(db, `UPDATE notes SET value = $1 WHERE scope = 'login'`, tomorrow.Format("20060102150405"))
	r.exec(db, `UPDATE notes SET value = $1 WHERE scope = 'schedule'`, tomorrow.Format(time.RFC3339))
}

func (r *released) moveToWorkspace(db *sql.DB) {
	for _, table := range []string{"requests", "grants"} {
		if fenced := r.column(db, `SELECT id FROM `+table+` WHERE instr(body, '`+releasedFence(r.Workspace)+`')`); len(fenced) == 0 {
			r.T.Fatalf("releasedFence does not give the digest that the stored %s have", table)
		}
		r.exec(db, `UPDATE `+table+` SET body = replace(replace(body, $1, $2), $3, $4)`,
			r.Workspace, r.Workdir, releasedFence(r.Workspace), releasedFence(r.Workdir))
	}
}

// releasedFence is the digest that 0.1.0 stored for a confined command under the default sandbox. It must never change.
func releasedFence(workspace string) string {
	const sandbox = `{"Off":false,"Write":null,"Read":null,"Hide":null,"Sockets":null,"Hosts":null,"Env":null,` +
		`"Network":true,"Escalate":true,"LooseAttributes":false}`
	sum := sha256.Sum256(fmt.Appendf(nil, "[\"confined\",%q,%s,null]\n", workspace, sandbox))
	return fmt.Sprintf("%x", sum[:12])
}

// install makes the copy the site's store: in the state folder, or in PostgreSQL if url is not empty.
func (r *released) install(url string) {
	if url == "" {
		r.Must(os.MkdirAll(r.State, 0o700))
		r.Must(os.Rename(r.file, filepath.Join(r.State, "gateway.db")))
		return
	}
	postgres, err := sql.Open("pgx", url)
	r.Must(err)
	defer postgres.Close()
	root, err := rig.Root()
	r.Must(err)
	schema, err := os.ReadFile(filepath.Join(root, "internal/store/migrations/0001_schema.sql"))
	r.Must(err)
	r.exec(postgres, strings.NewReplacer("{{id}}", "BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY", "{{bytes}}", "BYTEA").Replace(string(schema)+`
		CREATE TABLE gateway_format (id {{id}}, version_id BIGINT NOT NULL, is_applied BOOLEAN NOT NULL, tstamp TIMESTAMP NOT NULL DEFAULT now());
		INSERT INTO gateway_format (version_id, is_applied) VALUES (0, true), (1, true);
		DELETE FROM audit_ends`))
	r.edit(func(file *sql.DB) {
		for _, table := range r.column(file, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('gateway_format', 'sqlite_sequence')`) {
			var pairs []string
			for _, column := range r.column(file, `SELECT name FROM pragma_table_info('`+table+`')`) {
				pairs = append(pairs, fmt.Sprintf(`'%s', %[1]s`, column))
			}
			rows := r.column(file, `SELECT json_group_array(json_object(`+strings.Join(pairs, ", ")+`)) FROM `+table)[0]
			r.exec(postgres, fmt.Sprintf(`INSERT INTO %s SELECT * FROM json_populate_recordset(NULL::%[1]s, $1)`, table), rows)
		}
		for _, last := range r.rows(file, `SELECT name, iif(name = 'requests', 'seq', 'id'), seq FROM sqlite_sequence`) {
			r.exec(postgres, `SELECT setval(pg_get_serial_sequence($1, $2), $3)`, last...)
		}
	})
}
