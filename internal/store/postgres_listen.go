package store

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	notify = `SELECT pg_notify('gateway', payload) FROM unnest($1::text[]) payload`
	// listenQuiet is how long a listener hears nothing before it checks its connection.
	listenQuiet = 2 * time.Second
)

func (db *postgres) payloads(signals []signal) []string {
	payloads := make([]string, len(signals))
	for i, sig := range signals {
		payloads[i] = db.id + "\n" + string(sig.topic) + "\n" + sig.key
	}
	return payloads
}

// listen passes on the other replicas' signals, until its connection fails.
// Our own have reached the watchers already, by a shorter way.
func (db *postgres) listen(config *pgx.ConnConfig, hub *signals) error {
	conn, err := connect(db.open, config, 5*listenQuiet)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	for first := true; ; first = false {
		ctx, cancel := context.WithTimeout(db.open, 2*listenQuiet)
		_, err := conn.Exec(ctx, `LISTEN gateway`) // said again, it shows each end that the other is there
		cancel()
		if err != nil {
			return err
		}
		if first {
			hub.rewind()
		}
		if err := db.relay(conn, hub); err != nil {
			return err
		}
	}
}

// relay returns nil after [listenQuiet].
func (db *postgres) relay(conn *pgx.Conn, hub *signals) error {
	ctx, cancel := context.WithTimeout(db.open, listenQuiet)
	defer cancel()
	for {
		n, err := conn.WaitForNotification(ctx)
		if n != nil {
			if parts := strings.SplitN(n.Payload, "\n", 3); len(parts) == 3 && parts[0] != db.id {
				hub.send(signal{Topic(parts[1]), parts[2]})
			}
		}
		if err != nil && ctx.Err() == nil {
			return err
		} else if err != nil {
			return db.open.Err()
		}
	}
}
