package web

import (
	"net/http"
	"slices"
	"time"

	"gateway/approval"
	"gateway/internal/broker"
	"gateway/internal/store"
)

// grantsOf returns the grants in force that a caller may see and end. A person's are those that they hold or gave.
func grantsOf(read store.Reader, c caller) ([]approval.Grant, error) {
	grants, err := read.Grants(c.channel(), "", time.Now())
	return slices.DeleteFunc(grants, func(g approval.Grant) bool {
		return !c.is(operator) && g.User != c.who.ID && g.Approver.ID != c.who.ID
	}), err
}

func (p pages) grants(r *http.Request) (view, error) {
	grants, err := grantsOf(p.Store.Read(r.Context()), callerOf(r))
	return grantsView(grants), err
}

func (p pages) revokeGrant(r *http.Request) (any, error) {
	c, id := callerOf(r), r.PathValue("id")
	err := p.Store.Write(r.Context(), func(tx *store.Tx) error {
		grants, err := grantsOf(tx.Reader, c)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(grants, func(g approval.Grant) bool { return g.ID == id }) {
			return failure(http.StatusNotFound, "That grant is no longer in force.")
		}
		_, err = broker.Revoke(tx, id, "", "", c.who.Actor())
		return err
	})
	return map[string]string{"status": "The grant is revoked."}, err
}
