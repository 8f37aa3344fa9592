package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
)

// upgradeRequests is the part of migration 2 that SQL cannot do alike in both databases: it gives each
// request's JSON its new shape. It uses none of today's types, so that it does not change with them.
func upgradeRequests(ctx context.Context, tx *sql.Tx) error {
	insert, err := tx.PrepareContext(ctx, `INSERT INTO requests
		(id, turn_id, call_index, parent, channel, requester, state, solo, created_at, deadline, body)
		SELECT id, turn_id, call_index, '', channel, requester, state, solo, created_at, deadline, $2 FROM requests_1 WHERE seq = $1`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for after := int64(0); ; {
		page, err := oldRequests(ctx, tx, after)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			_, err = tx.ExecContext(ctx, `DROP TABLE requests_1`)
			return err
		}
		for _, old := range page {
			body, err := reshapeRequest(old.body)
			if err == nil {
				_, err = insert.ExecContext(ctx, old.seq, string(body))
			}
			if after = old.seq; err != nil {
				return fmt.Errorf("request number %d: %w", old.seq, err)
			}
		}
	}
}

type oldRequest struct {
	seq  int64
	body []byte
}

func oldRequests(ctx context.Context, tx *sql.Tx, after int64) (page []oldRequest, err error) {
	rows, err := tx.QueryContext(ctx, `SELECT seq, body FROM requests_1 WHERE seq > $1 ORDER BY seq LIMIT 200`, after)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var r oldRequest
		if err := rows.Scan(&r.seq, &r.body); err != nil {
			return nil, err
		}
		page = append(page, r)
	}
	return page, rows.Err()
}

// object is a JSON object whose values are carried over unread.
type object map[string]json.RawMessage

// take removes keys from o, and returns those that it had.
func (o object) take(keys ...string) object {
	taken := object{}
	for _, key := range keys {
		if value, ok := o[key]; ok {
			taken[key] = value
			delete(o, key)
		}
	}
	return taken
}

func (o object) set(key string, value any) { o[key], _ = json.Marshal(value) } // text and objects always encode

func reshapeRequest(body []byte) ([]byte, error) {
	var r, source, action object
	if err := json.Unmarshal(body, &r); err != nil {
		return nil, err
	}
	if json.Unmarshal(r["origin"], &source) != nil || json.Unmarshal(r["action"], &action) != nil {
		return nil, fmt.Errorf("%s has no origin or no action", r["id"])
	}

	from := object{"user": source["user"], "name": source["user_name"]}
	if from.set("via", "chat"); strings.HasPrefix(string(source["user"]), `"schedule:`) {
		from.set("via", "schedule")
	}
	if source["direct"] != nil {
		source.set("chat_kind", "dm")
	}
	source.take("user", "user_name", "direct")
	source.set("from", from)

	limits := action.take("timeout", "detach")
	switch {
	case action["named"] != nil:
		r.set("kind", "named")
		limits["lock"] = action["tool"]
	case action["script"] != nil:
		r.set("kind", "command")
	default:
		r.set("kind", "tool")
	}
	action.take("named", "wants_unconfined", "wants_read_only")
	r.take("origin")
	r.set("source", source)
	r.set("target", action.take("dir", "mode", "confinement", "fence"))
	r.set("limits", limits)
	r.set("action", action)
	if r["approvals"] != nil {
		r["decided"] = r["created"] // the true time was not kept, and is no earlier
	}
	return json.Marshal(r)
}
