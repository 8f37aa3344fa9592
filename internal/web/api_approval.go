package web

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/broker"
	"gateway/internal/store"
)

// Pending is a request that waits for a decision.
type Pending struct {
	broker.Announcement
	CreatedAt  float64 `json:"created_at"` // Unix seconds
	AgeSeconds float64 `json:"age_seconds"`
	Progress   string  `json:"progress,omitempty"` // under a quorum
	Task       bool    `json:"task,omitempty"`     // it may be approved with its whole task
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

type pendingList struct {
	Pending   []Pending `json:"pending"`
	AllowList []string  `json:"allow_list"` // the tools that anyone may always use, so always empty
}

func (a api) pending(r *http.Request) (any, error) {
	requests, err := a.Store.Read(r.Context()).PendingRequests()
	list, now := pendingList{make([]Pending, len(requests)), []string{}}, time.Now()
	for i := range requests {
		request := &requests[i]
		list.Pending[i] = Pending{
			Announcement: broker.Announce(request),
			CreatedAt:    unixSeconds(request.Created),
			AgeSeconds:   now.Sub(request.Created).Round(time.Millisecond).Seconds(),
			Progress:     approval.Status(request),
			Task:         request.Task != nil,
		}
	}
	return list, err
}

// Resolution is an answer to a request.
type Resolution struct {
	RequestID string `json:"request_id"`
	Approved  bool   `json:"approved"`
	Reason    string `json:"reason,omitempty"`
	Approver  string `json:"approver,omitempty"` // a name for the record, which nothing vouches for

	Task bool `json:"task,omitempty"` // with Approved, `Approve task`

	// Override approves a request in the place of the people who must.
	Override bool `json:"override,omitempty"`

	// AllowAlways with ScopeToArgs is `Approve for 1 h`. Nothing wider is granted.
	AllowAlways  bool  `json:"allow_always,omitempty"`
	ScopeToArgs  bool  `json:"scope_to_args,omitempty"`
	ScopeToAgent *bool `json:"scope_to_agent,omitempty"`
}

// Resolved reports a decision that took effect.
type Resolved struct {
	Resolved  bool   `json:"resolved"`
	RequestID string `json:"request_id"`
	Approved  bool   `json:"approved"`
	Status    string `json:"status"`
	Command   string `json:"command"`
}

var errBlanketGrant = failure(http.StatusBadRequest, "a grant covers one exact command, for one person and agent, for an hour: "+
	"resolve its request with allow_always and scope_to_args, or write a rule under permissions.allow")

func (a api) resolve(r *http.Request) (any, error) {
	answer, err := decode[Resolution](r)
	choice := channels.Approve
	switch {
	case err != nil:
		return nil, err
	case answer.RequestID == "":
		return nil, failure(http.StatusBadRequest, "request_id is missing")
	case !answer.Approved:
		choice = channels.Deny
	case answer.Task && answer.AllowAlways:
		return nil, failure(http.StatusBadRequest, "approve either the task or for an hour, not both")
	case answer.Task:
		choice = channels.ApproveTask
	case answer.AllowAlways && (!answer.ScopeToArgs || answer.ScopeToAgent != nil && !*answer.ScopeToAgent):
		return nil, errBlanketGrant
	case answer.AllowAlways:
		choice = channels.ApproveHour
	}
	settled, err := a.settle(r, answer.RequestID, click{choice, answer.Reason, answer.Approver, answer.Override})
	return Resolved{true, settled.ID, answer.Approved, approval.Status(&settled), settled.Subject()}, err
}

// click is a button on a page, and clicked its answer.
type click struct {
	Decision channels.Choice `json:"decision"`
	Reason   string          `json:"reason"`
	Approver string          `json:"approver"`
	Override bool            `json:"override"`
}

type clicked struct {
	OK       bool            `json:"ok"`
	Decision channels.Choice `json:"decision"`
	Status   string          `json:"status"`
}

func decodeClick(r *http.Request) (click, error) {
	c, err := decode[click](r)
	if err == nil && c.Decision.Label() == "" {
		err = failure(http.StatusBadRequest, "decision must be approve, deny, hour, task, stop or again")
	}
	return c, err
}

func (a api) decide(r *http.Request) (any, error) {
	c, err := decodeClick(r)
	if err != nil {
		return nil, err
	}
	settled, err := a.settle(r, r.PathValue("id"), c)
	return clicked{true, c.Decision, approval.Status(&settled)}, err
}

// settle decides a request as the caller. To a person, one that they may not see does not exist.
func (a api) settle(r *http.Request, id string, c click) (approval.Request, error) {
	id, from := strings.ToLower(strings.TrimSpace(id)), callerOf(r)
	if from.is(operator) {
		from.who.Name, from.who.Override = a.Mask.Mask(c.Approver), c.Override
	} else if _, err := a.visibleRequest(r, id); err != nil {
		return approval.Request{}, err
	}
	decision := approval.Decision{Choice: c.Decision, Reason: a.Mask.Mask(strings.TrimSpace(c.Reason)), By: from.who}
	return a.Broker.Decide(r.Context(), id, from.policy, decision)
}

// visibleRequest returns a request, if the caller may see it.
func (s *Server) visibleRequest(r *http.Request, id string) (approval.Request, error) {
	request, err := s.Store.Read(r.Context()).Request(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !callerOf(r).sees(&request) {
		return approval.Request{}, approval.ErrNoRequest
	}
	return request, err
}
