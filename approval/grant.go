package approval

import (
	"time"

	"gateway/shell/egress"
)

const grantLife = time.Hour

// Grant lets one person repeat one command, or connect to one host, without asking, for a time.
type Grant struct {
	ID       string    `json:"id"`
	Channel  string    `json:"channel"`
	Agent    string    `json:"agent"`
	User     string    `json:"user"`
	UserName string    `json:"user_name,omitempty"`
	Tool     string    `json:"tool"`
	Command  string    `json:"command"`
	Dir      string    `json:"dir"`
	Fence    string    `json:"fence"` // see [Policy.Fence]
	Approver Person    `json:"approver"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires"`

	Hosts   []string `json:"hosts,omitempty"`   // those on the command's card
	Servers []string `json:"servers,omitempty"` // it holds on these alone, or with none on this host
	Pins    []string `json:"pins,omitempty"`    // of those servers
	Rolling bool     `json:"rolling,omitempty"` // it holds only for one server at a time
	// Connection is set in the grant of one. Command then only describes it.
	Connection *egress.Question `json:"connection,omitempty"`
}

// GrantFor returns the grant that `Approve for 1 h` gives on r.
func GrantFor(r *Request, by Person, now time.Time) Grant {
	g := Grant{
		Channel: r.Source.Channel, Agent: r.Source.Agent, User: r.Source.From.ID, UserName: r.Source.From.Name,
		Tool: r.Action.Tool, Command: r.Action.Script, Dir: r.Target.Dir, Fence: r.Target.Fence,
		Approver: by, Created: now, Expires: now.Add(grantLife),
		Hosts: r.Target.Hosts, Connection: r.Target.Connection,
		Servers: r.Target.Servers, Pins: r.Target.Pins, Rolling: r.Limits.Rolling,
	}
	if g.Connection != nil {
		g.Command, g.Dir = connectTo(g.Connection), ""
	}
	return g
}

// StillGrants reports whether the approver of a grant, as they are today, could give it again.
func (p Policy) StillGrants(approver Person) bool {
	return !approver.Known() || approver.Standing == Admitted && p.isApprover(approver, nil)
}
