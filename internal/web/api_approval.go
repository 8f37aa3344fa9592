package web

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/broker"
	"gateway/internal/store"
	"gateway/shell/egress"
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

// pending streams its answer, so that the caller decodes while it encodes.
// The allow list is the tools that anyone may always use, so it is always empty.
func (a api) pending(w http.ResponseWriter, r *http.Request) error {
	return a.download(w, r, "", "application/json", func(body io.Writer) error {
		_, _ = io.WriteString(body, `{"pending":[`) // body keeps its first error
		items, now, separator := json.NewEncoder(body), time.Now(), ""
		for request, err := range a.Store.Read(r.Context()).EachPending(0, math.MaxInt32) {
			if err != nil {
				return err
			}
			_, _ = io.WriteString(body, separator)
			separator = ","
			age := now.Sub(request.Created).Round(time.Millisecond)
			if err := items.Encode(&Pending{broker.Announce(&request), unixSeconds(request.Created), age.Seconds(), approval.Status(&request), request.Task != nil}); err != nil {
				return err
			}
		}
		_, err := io.WriteString(body, `],"allow_list":[]}`+"\n")
		return err
	})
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

var errBlanketGrant = &Error{Status: http.StatusBadRequest, Message: "a grant covers one exact command, for one person and agent, for an hour: " +
	"resolve its request with allow_always and scope_to_args, or write a rule under permissions.allow"}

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

// Grant lets one person repeat one command without asking, for a time.
type Grant struct {
	ID        string  `json:"id"`
	Channel   string  `json:"channel"`
	User      string  `json:"user_id"`
	Agent     string  `json:"agent_id"`
	Tool      string  `json:"tool_name"`
	Command   string  `json:"arg_signature"`
	Folder    string  `json:"folder"`
	Fence     string  `json:"fence"` // a digest of the confinement that it holds under
	Approver  string  `json:"approver"`
	CreatedAt float64 `json:"created_at"`
	ExpiresAt float64 `json:"expires_at"`

	Hosts      []string         `json:"hosts,omitempty"`   // that the command may reach
	Servers    []string         `json:"servers,omitempty"` // that it holds on, in place of this host
	Pins       []string         `json:"pins,omitempty"`    // digests of how those are reached
	Rolling    bool             `json:"rolling,omitempty"`
	Connection *egress.Question `json:"connection,omitempty"` // set if the grant is of a connection, for any command
}

type grantList struct {
	AllowList []string `json:"allow_list"`
	Grants    []Grant  `json:"grants"`
}

func (a api) grants(r *http.Request) (any, error) {
	grants, err := a.Store.Read(r.Context()).Grants("", "", time.Now())
	list := grantList{[]string{}, make([]Grant, len(grants))}
	for i, g := range grants {
		list.Grants[i] = Grant{
			g.ID, g.Channel, g.User, g.Agent, g.Tool, g.Command, g.Dir, g.Fence, g.Approver.String(),
			unixSeconds(g.Created), unixSeconds(g.Expires), g.Hosts, g.Servers, g.Pins, g.Rolling, g.Connection,
		}
	}
	return list, err
}

func (api) refuseGrant(*http.Request) (any, error) { return nil, errBlanketGrant }

// grantFilter picks the grants that match all its set fields.
type grantFilter struct {
	ID    string `json:"id,omitempty"`
	Tool  string `json:"tool_name,omitempty"`
	Agent string `json:"agent_id,omitempty"`
}

func (f grantFilter) matches(g approval.Grant) bool {
	return (f.ID == "" || f.ID == g.ID) && (f.Tool == "" || f.Tool == g.Tool) && (f.Agent == "" || f.Agent == g.Agent)
}

func (a api) revokeGrants(r *http.Request) (any, error) {
	filter, err := decode[grantFilter](r)
	if err != nil {
		return nil, err
	}
	if filter.ID == "" && filter.Tool == "" {
		return nil, failure(http.StatusBadRequest, "name the grants to end by id or by tool_name")
	}
	var removed []string
	err = a.Store.Write(r.Context(), func(tx *store.Tx) error {
		removed = nil
		grants, err := tx.Grants("", "", time.Now())
		for _, g := range grants {
			if err == nil && filter.matches(g) {
				removed = append(removed, g.ID)
				_, err = broker.Revoke(tx, g.ID, "", "", string(approval.ViaControl))
			}
		}
		return err
	})
	if err == nil && len(removed) == 0 {
		err = failure(http.StatusNotFound, "there is no such grant; `gateway grants list` shows those in force")
	}
	return map[string][]string{"removed": removed}, err
}
