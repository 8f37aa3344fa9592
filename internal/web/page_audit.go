package web

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"gateway/internal/store"
)

const (
	rowsPerPage = 50
	maxSearch   = 1000 // bytes
	// indexPatience is how long a search waits for the newest entries to be indexed.
	indexPatience = time.Second
)

// audit shows the operator every row, and a person those in which they asked, decided or logged in.
func (p pages) audit(r *http.Request) (view, error) {
	c, query := callerOf(r), r.URL.Query()
	filter, err := auditFilter(query)
	if err != nil {
		return view{}, err
	}
	search := store.AuditSearch{Period: filter.Period, Words: strings.TrimSpace(query.Get("q")), Request: filter.Request, Before: filter.Before}
	if len(search.Words) > maxSearch {
		return view{}, failure(http.StatusBadRequest, "Search for at most %d characters; a few words are enough.", maxSearch)
	}
	if c.is(person) {
		search.Channel, search.Person = c.channel(), c.who.ID
	}
	page := auditPage{query: query, whole: c.is(operator)}
	if search.Words != "" || search.Person != "" {
		page.behind = !p.catchUp(r.Context())
	}
	var older int64
	if page.rows, older, err = p.Store.Read(r.Context()).AuditRows(search, rowsPerPage); older != 0 {
		page.older = r.URL.Query()
		page.older.Set("before", fmt.Sprint(older))
	}
	return auditView(page), err
}

// catchUp indexes the newest audit entries, and reports whether that was all of them.
func (p pages) catchUp(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, indexPatience)
	defer cancel()
	for ctx.Err() == nil {
		left, err := p.Store.Read(ctx).AuditUnindexed()
		if err == nil && left > 0 {
			_, err = p.Store.IndexAudit(ctx)
		}
		if err != nil || left <= store.AuditPage { // under load there would always be a few more
			return err == nil
		}
	}
	return false
}
