package store

import (
	"testing"

	"gateway/approval"
)

func TestATurnsHostsAreFoundAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		named := approval.Target{Hosts: []string{"a.example:443"}}
		requests := []approval.Request{
			{Turn: 1, Target: named},
			{Turn: 1, CallIndex: 1},
			{Turn: 1, CallIndex: 1, Parent: "apr-00000000"},
			{Turn: 2, Target: named},
		}
		for i := range requests {
			f.do(func(tx *Tx) error { return tx.AddRequest(&requests[i]) })
		}
		var ids []string
		for _, r := range got(f.Read(f.ctx).RequestsWithHosts(1)) {
			ids = append(ids, r.ID)
		}
		same(t, "requests", ids, []string{requests[0].ID, requests[2].ID})
	})
}
