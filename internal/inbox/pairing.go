package inbox

import (
	"errors"
	"slices"
	"time"

	"gateway/approval"
	"gateway/config"
	"gateway/internal/broker"
	"gateway/internal/store"
	"gateway/routing"
)

// maxCodes bounds a channel's live codes, and with them the replies that strangers can draw.
const maxCodes = 20

// ErrNoCode reports a pairing code that is not live.
var ErrNoCode = errors.New("no such pairing code; a code lasts 5 minutes, and writing to the bot again gives a new one")

// offerCode issues a pairing code to a stranger. It returns "" if they hold
// one already, or too many others do.
func offerCode(tx *store.Tx, channel string, to approval.Person, now time.Time) (string, error) {
	pairings, err := livePairings(tx, channel, now)
	if err != nil {
		return "", err
	}
	known := slices.ContainsFunc(pairings, func(p routing.Pairing) bool { return p.User == to.ID })
	if waiting := slices.DeleteFunc(pairings, func(p routing.Pairing) bool { return p.Code == "" }); known || len(waiting) >= maxCodes {
		return "", nil
	}
	p := routing.NewCode(channel, to, now)
	return p.Code, tx.SavePairing(p)
}

// Pair admits the holder of a code, which must be of the given channel unless that is empty.
// They become its owner if that is asked, and the config names none.
func Pair(tx *store.Tx, cfg *config.Config, channel, code string, owner bool, now time.Time) (routing.Pairing, error) {
	pairings, err := livePairings(tx, channel, now)
	if err != nil {
		return routing.Pairing{}, err
	}
	i := slices.IndexFunc(pairings, func(p routing.Pairing) bool { return p.HasCode(code) })
	if i < 0 || cfg.Channel(pairings[i].Channel) == nil {
		return routing.Pairing{}, ErrNoCode
	}
	p := pairings[i]
	// An owner stored while owner_user_id names another would take over unnoticed when that key is removed.
	p.Code, p.Owner, p.Created = "", owner && cfg.Channel(p.Channel).Owner == "", now
	return p, broker.Pair(tx, p)
}

// Unpair takes back a pairing or a code. It fails with [store.ErrNotFound] if there is none.
func Unpair(tx *store.Tx, channel, user string) (routing.Pairing, error) {
	claims, err := tx.TakeClaims(func(c store.Claim) bool { return c.Channel == channel && c.User == user })
	if err != nil {
		return routing.Pairing{}, err
	}
	p, err := tx.RemovePairing(channel, user)
	if errors.Is(err, store.ErrNotFound) && len(claims) > 0 {
		p, err = claims[0].Pairing, nil
	}
	if err != nil {
		return p, err
	}
	p.Code = ""
	return p, tx.Audit(store.AuditEntry{Kind: "unpaired", Channel: channel, Actor: string(approval.ViaControl)}, p)
}

func livePairings(tx *store.Tx, channel string, now time.Time) ([]routing.Pairing, error) {
	if err := tx.RemoveCodes(now.Add(-routing.CodeLife)); err != nil {
		return nil, err
	}
	return tx.Pairings(channel)
}
