package web

import (
	"errors"
	"net/http"
	"strconv"

	"gateway/approval"
	"gateway/internal/store"
)

const (
	pendingPerPage = 50
	settledPerPage = 25
)

func (p pages) approvals(r *http.Request) (view, error) {
	read := p.Store.Read(r.Context())
	backlog, err := read.Backlog()
	if err != nil {
		return view{}, err
	}
	from, _ := strconv.Atoi(r.URL.Query().Get("from"))
	if from < 0 || from >= backlog.Pending {
		from = 0
	}
	lists := requestLists{next: from + pendingPerPage, more: max(backlog.Pending-from-pendingPerPage, 0)}
	for request, err := range read.EachPending(from, pendingPerPage) {
		if err != nil {
			return view{}, err
		}
		lists.pending = append(lists.pending, request)
	}
	lists.settled, err = read.SettledRequests(r.URL.Query().Get("before"), settledPerPage+1)
	if len(lists.settled) > settledPerPage {
		lists.settled, lists.older = lists.settled[:settledPerPage], lists.settled[settledPerPage-1].ID
	}
	return approvalsView(lists), err
}

func (p pages) request(r *http.Request) (view, error) {
	request, err := p.Store.Read(r.Context()).Request(r.PathValue("id"))
	if errors.Is(err, store.ErrNotFound) {
		return view{}, approval.ErrNoRequest
	}
	return requestView(&request, p.site.Kind != ApprovalPages), err
}
