package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

func parseURL(url string) (*pgxpool.Config, time.Duration, error) {
	plain, err := pgx.ParseConfig(url)
	var config *pgxpool.Config
	if err == nil {
		config, err = pgxpool.ParseConfig(url)
	}
	if err != nil {
		// The error quotes the URL, and only its cause is sure to hold no password.
		return nil, 0, errors.Join(errors.New("the URL is not one that PostgreSQL understands"), errors.Unwrap(err))
	}
	if plain.RuntimeParams["pool_max_conns"] == "" {
		config.MaxConns = poolSize
	}
	config.PingTimeout = time.Second
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = queryTimeout / 2
	}

	params, lease := config.ConnConfig.RuntimeParams, defaultLease
	if text, ok := params["lease"]; ok {
		if lease, err = time.ParseDuration(text); err != nil || lease < minLease {
			return nil, 0, fmt.Errorf("the URL has lease=%s; write a duration of %s or more, such as lease=30s", text, minLease)
		}
		delete(params, "lease")
	}
	if params["application_name"] == "" {
		params["application_name"] = "gateway"
	}
	params["client_encoding"] = "UTF8"
	durability := "on"
	if params["synchronous_commit"] == "remote_apply" {
		durability = "remote_apply"
	}
	delete(params, "synchronous_commit")
	config.ConnConfig = withSettings(config.ConnConfig,
		"synchronous_commit = "+durability,
		"default_transaction_isolation = 'read committed'",
		"statement_timeout = "+millis(queryTimeout-2*time.Second),
		// A replica that is paused or cut off must not keep its row locks from the others.
		"idle_in_transaction_session_timeout = "+millis(lockTimeout),
		"tcp_user_timeout = "+millis(queryTimeout))
	return config, lease, nil
}

// withSettings returns a config whose connections also make these settings. They
// follow the start-up message, in which a pooler would refuse them.
func withSettings(config *pgx.ConnConfig, settings ...string) *pgx.ConnConfig {
	earlier := config.AfterConnect
	config = config.Copy()
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		ctx, cancel := context.WithTimeout(ctx, config.ConnectTimeout)
		defer cancel()
		if earlier != nil {
			if err := earlier(ctx, conn); err != nil {
				return err
			}
		}
		return conn.Exec(ctx, "SET "+strings.Join(settings, "; SET ")).Close()
	}
	return config
}

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

func checkServer(ctx context.Context, conn *pgx.Conn) error {
	var version int
	var encoding string
	err := conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding')`).Scan(&version, &encoding)
	switch {
	case err != nil:
		return err
	case version < 14:
		return fmt.Errorf("the server is PostgreSQL %d; replicas need 14 or newer", version)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return fmt.Errorf("the database's encoding is %s, which cannot hold every message; create it with ENCODING 'UTF8'", encoding)
	}
	return nil
}

// connect makes a standing connection, which the server ends if it is silent for longer than idle.
func connect(ctx context.Context, config *pgx.ConnConfig, idle time.Duration) (*pgx.Conn, error) {
	return pgx.ConnectConfig(ctx, withSettings(config, "idle_session_timeout = "+millis(idle)))
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed either way
}
