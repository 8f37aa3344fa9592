package web

import (
	"net/http"
	"slices"
	"strconv"

	"gateway/approval"
	"gateway/internal/store"
)

const (
	pendingPerPage = 50
	settledPerPage = 25
)

func (p pages) approvals(r *http.Request) (view, error) {
	read, c := p.Store.Read(r.Context()), callerOf(r)
	waiting, err := c.countPending(read)
	if err != nil {
		return view{}, err
	}
	from, _ := strconv.Atoi(r.URL.Query().Get("from"))
	if from < 0 || from >= waiting {
		from = 0
	}
	lists := requestLists{next: from + pendingPerPage, more: max(waiting-from-pendingPerPage, 0)}
	if lists.pending, err = c.pending(read, from, pendingPerPage); err != nil {
		return view{}, err
	}
	if lists.tasks, err = read.TasksUnderWay(); err != nil {
		return view{}, err
	}
	lists.tasks = slices.DeleteFunc(lists.tasks, func(r approval.Request) bool { return !r.Task.Open() || !c.sees(&r) })
	lists.settled, err = c.settled(read, r.URL.Query().Get("before"), settledPerPage+1)
	if len(lists.settled) > settledPerPage {
		lists.settled, lists.older = lists.settled[:settledPerPage], lists.settled[settledPerPage-1].ID
	}
	return approvalsView(c, lists), err
}

func (p pages) request(r *http.Request) (view, error) {
	request, err := p.visibleRequest(r, r.PathValue("id"))
	if err != nil {
		return view{}, err
	}
	c := callerOf(r)
	return requestView(c, &request, p.site.Kind != ApprovalPages && c.is(operator)), nil
}

// countPending returns how many waiting requests the caller sees.
func (c caller) countPending(read store.Reader) (int, error) {
	if c.is(person) {
		theirs, err := c.allPending(read)
		return len(theirs), err
	}
	backlog, err := read.Backlog()
	return backlog.Pending, err
}

func (c caller) allPending(read store.Reader) ([]approval.Request, error) {
	all, err := read.PendingRequests()
	return slices.DeleteFunc(all, func(r approval.Request) bool { return !c.sees(&r) }), err
}

// pending returns a page of the waiting requests that the caller sees, the most urgent first.
func (c caller) pending(read store.Reader, skip, limit int) ([]approval.Request, error) {
	if !c.is(person) {
		return read.PendingPage(skip, limit)
	}
	all, err := c.allPending(read)
	return all[min(skip, len(all)):min(skip+limit, len(all))], err
}

// settled returns a page of the other requests that the caller sees, newest first.
func (c caller) settled(read store.Reader, before string, limit int) (page []approval.Request, err error) {
	if !c.is(person) {
		return read.SettledRequests(before, limit)
	}
	approver := c.policy.Oversees(c.who) || len(c.policy.Channel.Approvals) > 0
	for request, err := range read.SettledFor(c.channel(), c.who.ID, approver, before) {
		if err != nil {
			return nil, err
		}
		if !c.sees(&request) {
			continue
		}
		if page = append(page, request); len(page) == limit {
			break
		}
	}
	return page, nil
}
