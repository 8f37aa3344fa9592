package store

import (
	"encoding/json"
	"slices"
	"time"

	"gateway/routing"
)

// A Claim is a code that makes its holder a channel's first owner, and approves the request that they made.
// It is no row of pairings, since its holder may be paired already.
type Claim struct {
	routing.Pairing
	Request string    `json:"request"`
	Expires time.Time `json:"expires"`
}

const claimScope = "claim"

// Claims returns the claims whose codes still work, oldest first.
func (r Reader) Claims(now time.Time) ([]Claim, error) {
	claims, err := r.allClaims()
	return slices.DeleteFunc(claims, func(c Claim) bool { return !now.Before(c.Expires) }), err
}

func (r Reader) allClaims() ([]Claim, error) {
	claims, err := all(r, document[Claim], `SELECT value FROM notes WHERE scope = $1`, claimScope)
	slices.SortFunc(claims, func(a, b Claim) int { return a.Created.Compare(b.Created) })
	return claims, err
}

// AddClaim stores c, and forgets the claims that had expired when it was made.
func (tx *Tx) AddClaim(c Claim) error {
	body, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if _, err := tx.TakeClaims(func(old Claim) bool { return old.Expires.Before(c.Created) }); err != nil {
		return err
	}
	return tx.SetNote(claimScope, c.Code, string(body))
}

// TakeClaims removes the claims that match, and returns them. No other transaction gets the same ones.
func (tx *Tx) TakeClaims(match func(Claim) bool) ([]Claim, error) {
	if err := tx.lockPairings(); err != nil {
		return nil, err
	}
	claims, err := tx.allClaims()
	if err != nil {
		return nil, err
	}
	claims = slices.DeleteFunc(claims, func(c Claim) bool { return !match(c) })
	for _, c := range claims {
		if err := tx.SetNote(claimScope, c.Code, ""); err != nil {
			return nil, err
		}
	}
	return claims, nil
}
