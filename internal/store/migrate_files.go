package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// upgradeFiles is the part of migration 2 that moves files out of the rows that name them.
// It holds one file at a time, since a store may be upgraded to get rid of too many.
func upgradeFiles(ctx context.Context, tx *sql.Tx) error {
	for _, table := range []string{"outbox", "console_messages"} {
		for id := int64(0); ; {
			var data []byte
			err := tx.QueryRowContext(ctx, `SELECT id, data FROM `+table+` WHERE id > $1 AND data IS NOT NULL ORDER BY id LIMIT 1`, id).Scan(&id, &data)
			if errors.Is(err, sql.ErrNoRows) {
				break
			}
			if err == nil {
				err = upgradeFile(ctx, tx, table, id, data)
			}
			if err != nil {
				return fmt.Errorf("a file in %s: %w", table, err)
			}
		}
		if _, err := tx.ExecContext(ctx, `ALTER TABLE `+table+` DROP COLUMN data`); err != nil {
			return err
		}
	}
	return nil
}

func upgradeFile(ctx context.Context, tx *sql.Tx, table string, id int64, data []byte) error {
	file := fmt.Sprintf("0-%s-%d", table, id)
	// This comes first, so that the parts take the pages that it frees.
	_, err := tx.ExecContext(ctx, `UPDATE `+table+` SET data = NULL, file = $2, file_size = $3 WHERE id = $1`, id, file, len(data))
	for at := 0; at < len(data) && err == nil; at += partSize {
		_, err = tx.ExecContext(ctx, `INSERT INTO file_parts (file, position, data) VALUES ($1, $2, $3)`,
			file, at, data[at:min(at+partSize, len(data))])
	}
	return err
}
