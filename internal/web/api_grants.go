package web

import (
	"net/http"
	"time"

	"gateway/approval"
	"gateway/internal/broker"
	"gateway/internal/store"
	"gateway/shell/egress"
)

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

func grantOf(g approval.Grant) Grant {
	return Grant{
		ID: g.ID, Channel: g.Channel, User: g.User, Agent: g.Agent, Tool: g.Tool, Command: g.Command, Folder: g.Dir, Fence: g.Fence,
		Approver: g.Approver.String(), CreatedAt: unixSeconds(g.Created), ExpiresAt: unixSeconds(g.Expires),
		Hosts: g.Hosts, Servers: g.Servers, Pins: g.Pins, Rolling: g.Rolling, Connection: g.Connection,
	}
}

// ForPolicy turns g back into what [approval.Policy] judges by. Its approver is then only a name.
func (g Grant) ForPolicy() approval.Grant {
	return approval.Grant{
		ID: g.ID, Channel: g.Channel, User: g.User, Agent: g.Agent, Tool: g.Tool, Command: g.Command, Dir: g.Folder, Fence: g.Fence,
		Approver: approval.Person{Via: approval.ViaChat, ID: g.Approver}, Expires: time.Unix(int64(g.ExpiresAt), 0),
		Hosts: g.Hosts, Servers: g.Servers, Pins: g.Pins, Rolling: g.Rolling, Connection: g.Connection,
	}
}

type grantList struct {
	AllowList []string `json:"allow_list"`
	Grants    []Grant  `json:"grants"`
}

func (a api) grants(r *http.Request) (any, error) {
	grants, err := a.Store.Read(r.Context()).Grants("", "", time.Now())
	list := grantList{[]string{}, make([]Grant, len(grants))}
	for i, g := range grants {
		list.Grants[i] = grantOf(g)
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
