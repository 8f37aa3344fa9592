package store

import (
	"time"

	"gateway/routing"
)

const pairingColumns = `channel, user_id, name, code, owner, created_at`

func pairingShape(p *routing.Pairing) []any {
	return []any{&p.Channel, &p.User, &p.Name, &p.Code, &p.Owner, fromMillis{&p.Created}}
}

// Pairings returns the waiting and the paired people of a channel, or of all if it is empty.
func (r Reader) Pairings(channel string) ([]routing.Pairing, error) {
	return all(r, pairingShape, `SELECT `+pairingColumns+` FROM pairings WHERE $1 = '' OR channel = $1 ORDER BY channel, created_at`, channel)
}

// Paired returns the approved pairings of user and of the channel's owner.
func (r Reader) Paired(channel, user string) ([]routing.Pairing, error) {
	return all(r, pairingShape, `SELECT `+pairingColumns+` FROM pairings WHERE channel = $1 AND code = '' AND (user_id = $2 OR owner)`, channel, user)
}

// lockPairings comes before each change, so that a code is used once and a channel has one owner.
func (tx *Tx) lockPairings() error { return tx.serialise("pairings") }

// SavePairing adds or replaces p. A new owner takes over from the old one.
func (tx *Tx) SavePairing(p routing.Pairing) error {
	if err := tx.lockPairings(); err != nil {
		return err
	}
	if p.Owner {
		if err := tx.exec(`UPDATE pairings SET owner = FALSE WHERE channel = $1`, p.Channel); err != nil {
			return err
		}
	}
	return tx.exec(`INSERT INTO pairings (`+pairingColumns+`) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (channel, user_id) DO UPDATE SET name = $3, code = $4, owner = $5, created_at = $6`,
		p.Channel, p.User, p.Name, p.Code, p.Owner, p.Created.UnixMilli())
}

// RemovePairing forgets a person, and returns what was stored.
func (tx *Tx) RemovePairing(channel, user string) (routing.Pairing, error) {
	if err := tx.lockPairings(); err != nil {
		return routing.Pairing{}, err
	}
	return one(tx.Reader, pairingShape, `DELETE FROM pairings WHERE channel = $1 AND user_id = $2 RETURNING `+pairingColumns, channel, user)
}

// RemoveCodes forgets the codes that were issued before the given time. What
// the transaction reads of pairings after this stays true until it ends.
func (tx *Tx) RemoveCodes(before time.Time) error {
	if err := tx.lockPairings(); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM pairings WHERE code <> '' AND created_at < $1`, before.UnixMilli())
}
