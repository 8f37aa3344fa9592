package web

import (
	"fmt"
	"net/http"
	"net/url"
)

const entriesPerPage = 50

func (p pages) channels(r *http.Request) (view, error) {
	return channelsView(p.Daemon.Status(r.Context())), nil
}

func (p pages) audit(r *http.Request) (view, error) {
	filter, err := auditFilter(r.URL.Query())
	if err != nil {
		return view{}, err
	}
	entries, err := p.Store.Read(r.Context()).AuditList(filter, entriesPerPage+1)
	var older url.Values
	if len(entries) > entriesPerPage {
		entries, older = entries[:entriesPerPage], r.URL.Query()
		older.Set("before", fmt.Sprint(entries[entriesPerPage-1].Seq))
	}
	return auditView(r.URL.Query(), entries, older), err
}
